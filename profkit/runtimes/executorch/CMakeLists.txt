# The ExecuTorch runner behind `profkit model`. Give one of:
#   -DEXECUTORCH_PACKAGE=DIR   the `executorch` folder of a Linux wheel, with its prebuilt libraries
#   -DEXECUTORCH_CHECKOUT=DIR  a source checkout with its submodules, which is built along with it
cmake_minimum_required(VERSION 3.24)
project(profkit_executorch C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
add_compile_options(-g -fno-omit-frame-pointer)

file(GLOB sources CONFIGURE_DEPENDS runner/*.cc)
add_executable(profkit_executorch ${sources})
target_include_directories(profkit_executorch PRIVATE ..)
target_compile_options(profkit_executorch PRIVATE -Wall -Wextra)
target_link_options(profkit_executorch PRIVATE LINKER:--build-id)

if(EXECUTORCH_CHECKOUT)
  foreach(option
      BUILD_XNNPACK BUILD_KERNELS_OPTIMIZED BUILD_KERNELS_QUANTIZED
      BUILD_EXTENSION_MODULE BUILD_EXTENSION_TENSOR
      # The module extension requires these three.
      BUILD_EXTENSION_DATA_LOADER BUILD_EXTENSION_FLAT_TENSOR BUILD_EXTENSION_NAMED_DATA_MAP
      # The tracer requires the devtools. Without logging, a missing operator is only a number.
      ENABLE_EVENT_TRACER BUILD_DEVTOOLS ENABLE_LOGGING)
    set(EXECUTORCH_${option} ON CACHE BOOL "")
  endforeach()
  set(EXECUTORCH_BUILD_EXECUTOR_RUNNER OFF CACHE BOOL "")
  set(FLATCC_ALLOW_WERROR OFF CACHE BOOL "")
  add_subdirectory("${EXECUTORCH_CHECKOUT}" executorch EXCLUDE_FROM_ALL)
  target_link_libraries(profkit_executorch PRIVATE
    executorch executorch::backends executorch::extensions executorch::kernels extension_threadpool)
elseif(EXECUTORCH_PACKAGE)
  # Not find_package: the wheel's targets need CMake 3.28, and bring every backend that it ships.
  set(include "${EXECUTORCH_PACKAGE}/include")
  target_include_directories(profkit_executorch SYSTEM PRIVATE
    "${include}" "${include}/executorch/runtime/core/portable_type/c10")
  target_compile_definitions(profkit_executorch PRIVATE
    C10_USING_CUSTOM_GENERATED_MACROS ET_EVENT_TRACER_ENABLED)
  # Kernels and backends register themselves when loaded, and nothing refers to them. The libraries
  # are copied beside the runner so that its folder can be moved as a whole.
  target_link_options(profkit_executorch PRIVATE LINKER:--no-as-needed)
  set_target_properties(profkit_executorch PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
  foreach(part "" _threadpool _kernels_optimized _kernels_quantized _backend_xnnpack)
    set(library "${EXECUTORCH_PACKAGE}/lib/libexecutorch${part}.so")
    target_link_libraries(profkit_executorch PRIVATE "${library}")
    install(FILES "${library}" DESTINATION . COMPONENT runner)
  endforeach()
else()
  message(FATAL_ERROR "Set EXECUTORCH_PACKAGE or EXECUTORCH_CHECKOUT; see the top of this file.")
endif()

install(TARGETS profkit_executorch DESTINATION . COMPONENT runner)
