// What each instruction of a method is, read from the .pte: the tracer is told only its index.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace profkit {

struct Node {
  bool is_delegate = false;
  std::string type;  // `addmm.out`, or a delegate's backend id. Empty for jumps, moves and frees.
  std::string shapes;
  std::string backend;
  uint64_t flops = 0;
  bool resizable = false;  // The shapes, and so the FLOPs, are upper bounds.
};

using Chain = std::vector<Node>;

// Throws std::runtime_error if the file is not a whole .pte that has the method.
std::vector<Chain> read_nodes(const std::string& path, const std::string& method);

}  // namespace profkit
