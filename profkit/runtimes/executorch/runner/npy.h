// NumPy's .npy files.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

namespace profkit {

using Shape = std::vector<int32_t>;

// `1x3x224x224`
std::string to_string(const Shape& shape);

struct Array {
  std::string dtype;  // NumPy's kind and size, such as `f4`. Always little-endian.
  Shape shape;
  std::vector<uint8_t> bytes;  // In row-major order.
};

// The arrays of a file, to which numpy.save may have added one after another. Reading and writing
// throw std::runtime_error.
class NpyReader {
 public:
  explicit NpyReader(const std::string& path);
  bool at_end() { return file_.peek() == EOF; }
  Array next();

 private:
  std::string path_;
  std::ifstream file_;
  uint64_t size_;
};

void write_npy(const std::string& path, const Array& array);

// Reorders elements between row-major order and `order`, which lists dimensions outermost first.
enum class Direction { kToRowMajor, kFromRowMajor };
void reorder(Array& array, const std::vector<uint8_t>& order, Direction direction);

}  // namespace profkit
