#include "npy.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <numeric>
#include <stdexcept>

namespace profkit {
namespace {

constexpr char kMagic[] = "\x93NUMPY";
constexpr uint32_t kLongestHeader = 1 << 16;

size_t item_size(const Array& array) { return std::stoul(array.dtype.substr(1)); }

// The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
std::string value_of(const std::string& header, const std::string& key, char open, char close) {
  size_t at = header.find("'" + key + "':");
  if (at == header.npos) throw std::invalid_argument(key);
  size_t start = header.find(open, at + key.size() + 3) + 1;
  return header.substr(start, header.find(close, start) - start);
}

Shape parse_shape(std::string text) {
  Shape shape;
  for (size_t used; (used = text.find_first_not_of(", ")) != text.npos; text.erase(0, used)) {
    text.erase(0, used);
    shape.push_back(std::stoi(text, &used));
  }
  return shape;
}

// Throws a std::logic_error, as std::stoi does, for anything amiss.
Array parse(std::ifstream& file, uint64_t file_size) {
  char start[8] = {};
  uint32_t length = 0;
  file.read(start, sizeof start).read(reinterpret_cast<char*>(&length), start[6] == 1 ? 2 : 4);
  if (memcmp(start, kMagic, 6) || length > kLongestHeader) throw std::invalid_argument("magic");
  std::string header(length, ' ');
  if (!file.read(header.data(), length)) throw std::invalid_argument("header");

  std::string descr = value_of(header, "descr", '\'', '\'');
  if (descr.at(0) != '<' && descr[0] != '|') throw std::invalid_argument("byte order");
  Array array{descr.substr(1), parse_shape(value_of(header, "shape", '(', ')')), {}};
  uint64_t size = item_size(array);
  for (int32_t side : array.shape)
    if (side < 0 || __builtin_mul_overflow(size, side, &size)) throw std::length_error("shape");
  if (size > file_size - file.tellg()) throw std::length_error("data");
  array.bytes.resize(size);
  file.read(reinterpret_cast<char*>(array.bytes.data()), size);

  if (value_of(header, "fortran_order", ' ', ',') == "True") {
    std::vector<uint8_t> reversed(array.shape.size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    reorder(array, reversed, Direction::kToRowMajor);
  }
  return array;
}

}  // namespace

std::string to_string(const Shape& shape) {
  std::string text;
  for (int32_t side : shape) text += (text.empty() ? "" : "x") + std::to_string(side);
  return shape.empty() ? "scalar" : text;
}

NpyReader::NpyReader(const std::string& path)
    : path_(path), file_(path, std::ios::binary | std::ios::ate) {
  if (!file_) throw std::runtime_error("cannot read " + path + ": " + strerror(errno) + ".");
  size_ = file_.tellg();
  file_.seekg(0);
}

Array NpyReader::next() {
  try {
    return parse(file_, size_);
  } catch (const std::logic_error&) {
    throw std::runtime_error(path_ + " is not a whole .npy file of little-endian numbers. " +
                             "Write one with numpy.save.");
  }
}

void write_npy(const std::string& path, const Array& array) {
  std::string header = "{'descr': '<" + array.dtype + "', 'fortran_order': False, 'shape': (";
  for (int32_t side : array.shape) header += std::to_string(side) + ",";
  header += "), }";
  header.append(63 - (10 + header.size()) % 64, ' ') += '\n';  // The data is aligned to 64.
  std::ofstream file(path, std::ios::binary);
  file << kMagic << '\1' << '\0' << char(header.size()) << char(header.size() >> 8) << header;
  file.write(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size()).flush();
  if (!file) throw std::runtime_error("cannot write " + path + ": " + strerror(errno) + ".");
}

void reorder(Array& array, const std::vector<uint8_t>& order, Direction direction) {
  if (std::is_sorted(order.begin(), order.end())) return;
  std::vector<size_t> strides(order.size());
  size_t item = item_size(array), stride = item;
  for (auto dimension = order.rbegin(); dimension != order.rend(); ++dimension) {
    strides.at(*dimension) = stride;
    stride *= array.shape.at(*dimension);
  }
  std::vector<uint8_t> result(array.bytes.size());
  for (size_t plain = 0; plain < result.size(); plain += item) {
    size_t ordered = 0;
    for (size_t rest = plain / item, d = order.size(); d-- > 0; rest /= array.shape[d])
      ordered += rest % array.shape[d] * strides[d];
    if (direction == Direction::kToRowMajor) memcpy(&result[plain], &array.bytes[ordered], item);
    else memcpy(&result[ordered], &array.bytes[plain], item);
  }
  array.bytes = std::move(result);
}

}  // namespace profkit
