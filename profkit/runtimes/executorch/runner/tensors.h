// Between ExecuTorch's tensors and arrays. NumPy has no bfloat16, so float32 stands in for it.
#pragma once

#include <executorch/extension/tensor/tensor_ptr.h>
#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/executor/method_meta.h>

#include <optional>

#include "npy.h"

namespace profkit {

// The same for a seed on every machine, and in every memory layout. Floats lie in [-1, 1). 8-bit
// integers take any value; wider ones are 0 or 1, which are safe as indices, tokens and masks.
Array random_array(const executorch::runtime::TensorInfo& input, uint64_t seed);

// Throws std::runtime_error, which calls the array `name`, if the input cannot take it.
executorch::extension::TensorPtr to_tensor(Array array, const std::string& name,
                                           const executorch::runtime::TensorInfo& input);

// Empty for what is neither a tensor nor a number.
std::optional<Array> to_array(const executorch::runtime::EValue& value);

}  // namespace profkit
