// Just enough of FlatBuffers to walk a .pte: the wheel ships neither the library nor the schema's
// generated header. Every read is checked against the end of the buffer.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace profkit {

// Fields go by their position in the schema; a union takes two, its tag and then its value.
// An absent field reads as zero or empty.
class Table {
 public:
  static Table root(std::string_view buffer) { return Table(buffer, 0).table_at(0); }

  template <typename T>
  T scalar(int field) const {
    uint64_t at = find(field);
    return at ? read<T>(at) : T();
  }

  template <typename T>
  std::vector<T> scalars(int field) const {
    std::string_view bytes = elements(field, sizeof(T));
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!values.empty()) memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  std::string string(int field) const { return std::string(elements(field, 1)); }

  Table table(int field) const { return table_at(find(field)); }

  std::vector<Table> tables(int field) const {
    std::string_view offsets = elements(field, 4);
    std::vector<Table> found;
    for (size_t i = 0; i < offsets.size(); i += 4)
      found.push_back(table_at(offsets.data() - buffer_.data() + i));
    return found;
  }

 private:
  Table(std::string_view buffer, uint64_t start) : buffer_(buffer), start_(start) {}

  std::string_view bytes(uint64_t at, uint64_t size) const {
    if (at > buffer_.size() || size > buffer_.size() - at)
      throw std::out_of_range("an offset points past the end");
    return buffer_.substr(at, size);
  }

  template <typename T>
  T read(uint64_t at) const {
    T value;
    memcpy(&value, bytes(at, sizeof value).data(), sizeof value);
    return value;
  }

  uint64_t follow(uint64_t at) const { return at + read<uint32_t>(at); }
  Table table_at(uint64_t at) const { return Table(buffer_, follow(at)); }

  uint64_t find(int field) const {
    uint64_t vtable = start_ - read<int32_t>(start_), entry = 4 + 2 * field;
    uint16_t offset = entry < read<uint16_t>(vtable) ? read<uint16_t>(vtable + entry) : 0;
    return offset ? start_ + offset : 0;
  }

  std::string_view elements(int field, uint64_t size) const {
    uint64_t at = find(field);
    if (!at) return {};
    at = follow(at);
    return bytes(at + 4, read<uint32_t>(at) * size);
  }

  std::string_view buffer_;
  uint64_t start_;
};

}  // namespace profkit
