"""Building the ExecuTorch runner for a device."""

import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from profkit.errors import InputError
from profkit.runtimes.executorch import wheel
from profkit.runtimes.runner import INCLUDE, RunnerOptions, Target
from profkit.tools.cache import cached, location
from profkit.tools.commands import run_tool
from profkit.tools.ndk import find_in_ndk
from profkit.tools.progress import Progress

RUNNER = "profkit_executorch"

_SOURCES = Path(__file__).parent
_ANDROID_PLATFORM = "android-26"  # What ExecuTorch's own Android build uses.


def build_runner(target: Target, options: RunnerOptions, progress: Progress) -> Path:
    """Returns the executable. The shared libraries that it needs are beside it."""
    if options.checkout:
        return _from_checkout(target, options.checkout.resolve(), options.cmake, progress)
    if target.bionic or target.machine not in wheel.MACHINES:
        raise InputError(
            f"ExecuTorch's wheel has no libraries for {'Android' if target.bionic else 'Linux'} on "
            f"{target.machine}, so the runner must be built from source. Run `git clone "
            f"--recursive -b v{wheel.VERSION} https://github.com/pytorch/executorch` and pass "
            "--executorch executorch, or give a runner that is already built with --runner."
        )
    return _from_wheel(target, options.cmake, progress)


def _from_wheel(target: Target, extra: Sequence[str], progress: Progress) -> Path:
    arguments = [*_toolchain(target), *extra]
    package, version = wheel.find_package(target.machine, progress)

    def build(folder: Path) -> None:
        progress.step(f"Building the runner for {target.machine} (once)")
        with tempfile.TemporaryDirectory() as work:
            _cmake(Path(work), [f"-DEXECUTORCH_PACKAGE={package.as_posix()}", *arguments], folder)

    files = [INCLUDE / "profkit.h", _SOURCES / "CMakeLists.txt", *sorted(_SOURCES.glob("runner/*"))]
    sources = [file.read_bytes() for file in files]
    flags = [os.environ.get(name) for name in ("CXX", "CXXFLAGS", "LDFLAGS")]
    return cached("runners", (target, version, arguments, flags, sources), build) / RUNNER


def _from_checkout(
    target: Target, checkout: Path, extra: Sequence[str], progress: Progress
) -> Path:
    """Always builds, in a folder that is kept: whoever has a checkout may be editing kernels."""
    _check_checkout(checkout)
    arguments = [
        f"-DEXECUTORCH_CHECKOUT={checkout.as_posix()}",
        f"-DPYTHON_EXECUTABLE={Path(sys.executable).as_posix()}",  # Generates kernel bindings.
        *_toolchain(target),
        *extra,
    ]
    folder = location("checkouts", (str(_SOURCES), arguments))
    progress.step(f"Building ExecuTorch and the runner for {target.machine} (slow the first time)")
    _cmake(folder / "build", arguments, folder)
    return folder / RUNNER


def _check_checkout(checkout: Path) -> None:
    if not (checkout / "runtime" / "executor" / "method.cpp").is_file():
        raise InputError(f"{checkout} is not an ExecuTorch checkout. Give its top folder.")
    if not (checkout / "third-party" / "flatbuffers" / "CMakeLists.txt").is_file():
        raise InputError(
            f"{checkout} lacks its submodules. Run `git submodule update --init --recursive` there."
        )
    if checkout.name != "executorch":
        raise InputError(f"ExecuTorch builds only in a folder named executorch. Rename {checkout}.")


def _toolchain(target: Target) -> list[str]:
    if target.bionic:
        toolchain = find_in_ndk("build/cmake/android.toolchain.cmake")
        if toolchain is None:
            raise InputError(
                "cannot build for Android: no NDK was found. Install one with Android Studio or "
                "sdkmanager (ExecuTorch tests with r28c), or set ANDROID_NDK_HOME to yours."
            )
        return [
            f"-DCMAKE_TOOLCHAIN_FILE={toolchain.as_posix()}",
            f"-DANDROID_ABI={target.abi}",
            f"-DANDROID_PLATFORM={_ANDROID_PLATFORM}",
        ]
    if wheel.is_host(target.machine):
        return []
    triple = f"{target.machine}-linux-gnu"
    if not shutil.which(f"{triple}-g++"):
        raise InputError(
            f"cannot build for Linux on {target.machine}: {triple}-g++ is not on PATH. On Debian, "
            f"install g++-{triple.replace('_', '-')}; or give a built runner with --runner."
        )
    return [
        "-DCMAKE_SYSTEM_NAME=Linux",
        f"-DCMAKE_SYSTEM_PROCESSOR={target.machine}",
        f"-DCMAKE_C_COMPILER={triple}-gcc",
        f"-DCMAKE_CXX_COMPILER={triple}-g++",
    ]


def _cmake(work: Path, arguments: Sequence[str], destination: Path) -> None:
    cmake = shutil.which("cmake")
    if cmake is None:
        raise InputError(
            "cannot build the runner: cmake is not on PATH. Install 3.24 or later "
            "(`pip install cmake ninja`), or give a built runner with --runner."
        )
    fresh = not (work / "CMakeCache.txt").exists()
    # Windows' default generator, Visual Studio, cannot use the NDK.
    generator = ["-GNinja"] if fresh and (shutil.which("ninja") or os.name == "nt") else []
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count() or 1)
    failure = "cannot build the runner. Fix what CMake reports, or give a built one with --runner:"
    run_tool([cmake, "-S", _SOURCES, "-B", work, *generator, *arguments], failure)
    run_tool([cmake, "--build", work, "--target", RUNNER, "--parallel", jobs], failure)
    run_tool([cmake, "--install", work, "--component", "runner", "--prefix", destination], failure)
