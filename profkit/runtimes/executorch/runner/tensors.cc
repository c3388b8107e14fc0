#include "tensors.h"

#include <cstring>
#include <random>
#include <stdexcept>

namespace profkit {
namespace {

using executorch::aten::BFloat16;
using executorch::aten::Half;
using executorch::aten::ScalarType;
using executorch::runtime::TensorInfo;

std::string dtype_of(ScalarType type) {
  switch (type) {
    case ScalarType::Bool: return "b1";
    case ScalarType::Byte: return "u1";
    case ScalarType::UInt16: return "u2";
    case ScalarType::Char: return "i1";
    case ScalarType::Short: return "i2";
    case ScalarType::Int: return "i4";
    case ScalarType::Long: return "i8";
    case ScalarType::Half: return "f2";
    case ScalarType::BFloat16:
    case ScalarType::Float: return "f4";
    case ScalarType::Double: return "f8";
    case ScalarType::ComplexFloat: return "c8";
    default:
      throw std::runtime_error(std::string("inputs and outputs of type ") +
                               executorch::runtime::toString(type) + " are not supported.");
  }
}

// `float32` for `f4`.
std::string numpy_name(const std::string& dtype) {
  std::string bits = std::to_string(8 * std::stoul(dtype.substr(1)));
  switch (dtype[0]) {
    case 'b': return "bool";
    case 'u': return "uint" + bits;
    case 'i': return "int" + bits;
    case 'f': return "float" + bits;
    case 'c': return "complex" + bits;
    default: return dtype;
  }
}

template <typename T, typename Source>
std::vector<uint8_t> generate(size_t count, Source next) {
  std::vector<uint8_t> bytes(count * sizeof(T));
  for (size_t i = 0; i < count; i++) {
    T value = static_cast<T>(next());
    memcpy(&bytes[i * sizeof(T)], &value, sizeof(T));
  }
  return bytes;
}

template <typename From, typename To>
std::vector<uint8_t> convert(const std::vector<uint8_t>& bytes) {
  auto* next = reinterpret_cast<const From*>(bytes.data());
  return generate<To>(bytes.size() / sizeof(From), [&] { return *next++; });
}

template <typename T>
Array scalar_array(const char* dtype, T value) {
  return {dtype, {}, generate<T>(1, [&] { return value; })};
}

// Shapes may shrink, where the model was exported with dynamic ones; the runtime checks that.
bool fits(const Shape& shape, const Shape& bound) {
  return std::equal(shape.begin(), shape.end(), bound.begin(), bound.end(), std::less_equal<>());
}

}  // namespace

Array random_array(const TensorInfo& input, uint64_t seed) {
  // The standard fixes the generator's output, but not that of its distributions.
  std::mt19937_64 bits(seed);
  auto real = [&] { return static_cast<float>(bits() >> 40) / (1 << 23) - 1; };
  auto bit = [&] { return bits() >> 63; };

  ScalarType type = input.scalar_type();
  Array array{dtype_of(type), {input.sizes().begin(), input.sizes().end()}, {}};
  size_t count = input.nbytes() / executorch::runtime::elementSize(type);
  array.bytes = [&] {
    switch (type) {
      case ScalarType::Bool: return generate<uint8_t>(count, bit);
      case ScalarType::Byte:
      case ScalarType::Char: return generate<uint8_t>(count, std::ref(bits));
      case ScalarType::UInt16:
      case ScalarType::Short: return generate<int16_t>(count, bit);
      case ScalarType::Int: return generate<int32_t>(count, bit);
      case ScalarType::Long: return generate<int64_t>(count, bit);
      case ScalarType::Half: return generate<Half>(count, real);
      case ScalarType::Double: return generate<double>(count, real);
      case ScalarType::ComplexFloat: return generate<float>(2 * count, real);
      default: return generate<float>(count, real);
    }
  }();
  return array;
}

executorch::extension::TensorPtr to_tensor(Array array, const std::string& name,
                                           const TensorInfo& input) {
  ScalarType type = input.scalar_type();
  Shape bound(input.sizes().begin(), input.sizes().end());
  if (array.dtype != dtype_of(type) || !fits(array.shape, bound))
    throw std::runtime_error(name + " is " + to_string(array.shape) + " " +
                             numpy_name(array.dtype) + ", but the model takes " + to_string(bound) +
                             " " + numpy_name(dtype_of(type)) +
                             " there. Save it so, and give the inputs in the model's order.");
  std::vector<uint8_t> order(input.dim_order().begin(), input.dim_order().end());
  reorder(array, order, Direction::kFromRowMajor);
  if (type == ScalarType::BFloat16) array.bytes = convert<float, BFloat16>(array.bytes);
  return executorch::extension::make_tensor_ptr(array.shape, std::move(array.bytes), order, {},
                                                type);
}

std::optional<Array> to_array(const executorch::runtime::EValue& value) {
  if (value.isBool()) return scalar_array("b1", value.toBool());
  if (value.isInt()) return scalar_array("i8", value.toInt());
  if (value.isDouble()) return scalar_array("f8", value.toDouble());
  if (!value.isTensor()) return std::nullopt;

  const auto& tensor = value.toTensor();
  auto* data = static_cast<const uint8_t*>(tensor.const_data_ptr());
  Array array{dtype_of(tensor.scalar_type()),
              {tensor.sizes().begin(), tensor.sizes().end()},
              {data, data + tensor.nbytes()}};
  if (tensor.scalar_type() == ScalarType::BFloat16)
    array.bytes = convert<BFloat16, float>(array.bytes);
  reorder(array, {tensor.dim_order().begin(), tensor.dim_order().end()}, Direction::kToRowMajor);
  return array;
}

}  // namespace profkit
