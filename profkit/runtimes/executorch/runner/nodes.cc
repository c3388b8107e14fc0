#include "nodes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "flatbuffer.h"
#include "npy.h"

namespace profkit {
namespace {

// Field positions and union tags, from ExecuTorch's schema/program.fbs.
enum { kProgramPlans = 1 };
enum { kPlanName = 0, kPlanValues = 2, kPlanInputs = 3 };
enum { kPlanChains = 5, kPlanOperators = 6, kPlanDelegates = 7 };
enum { kChainInstructions = 2 };
enum { kTag = 0, kUnion = 1 };  // Of both EValue and Instruction.
enum { kBoolTag = 3, kTensorTag = 5, kTensorListTag = 10, kOptionalTensorListTag = 11 };
enum { kKernelCallTag = 1, kDelegateCallTag = 2 };
enum { kCallee = 0, kCallArguments = 1 };
enum { kOperatorName = 0, kOperatorOverload = 1 };
enum { kTensorSizes = 2, kTensorBuffer = 5, kTensorDynamism = 8 };
enum { kOnlyField = 0 };  // A Bool's value, a TensorList's items, a delegate's id.

// From kernels/optimized/optimized.yaml in ExecuTorch 1.5. The rest fall back to portable kernels.
constexpr std::string_view kOptimized =
    " _fft_c2r.out _fft_r2c.out _log_softmax.out add.out add.Scalar_out bmm.out div.out"
    " div.Scalar_out elu.out exp.out gelu.out grid_sampler_2d.out le.Scalar_out le.Tensor_out"
    " linear.out mm.out mul.out mul.Scalar_out native_layer_norm.out sub.out sub.Scalar_out"
    " sum.IntList_out where.self_out ";

using Indices = std::vector<int32_t>;  // Into a plan's values.

uint64_t product(const Shape& shape, size_t first = 0) {
  uint64_t count = 1;
  for (size_t i = first; i < shape.size(); i++) count *= shape[i];
  return count;
}

std::string kernel_library(const std::string& space, const std::string& type) {
  bool optimized = kOptimized.find(" " + type + " ") != kOptimized.npos;
  if (space == "aten") return optimized ? "optimized" : "portable";
  if (space == "executorch_prim" || space == "dim_order_ops") return "portable";
  return space == "quantized_decomposed" ? "quantized" : space;
}

class Plan {
 public:
  explicit Plan(const Table& plan)
      : values_(plan.tables(kPlanValues)),
        operators_(plan.tables(kPlanOperators)),
        delegates_(plan.tables(kPlanDelegates)) {
    for (int32_t input : plan.scalars<int32_t>(kPlanInputs)) written_.insert(input);
  }

  // Takes the instructions in order.
  Node describe(const Table& instruction) {
    uint8_t tag = instruction.scalar<uint8_t>(kTag);
    if (tag != kKernelCallTag && tag != kDelegateCallTag) return {};
    Table call = instruction.table(kUnion);
    int32_t callee = call.scalar<int32_t>(kCallee);
    Indices arguments = call.scalars<int32_t>(kCallArguments);
    Node node = tag == kKernelCallTag ? kernel(operators_.at(callee), arguments)
                                      : delegate(delegates_.at(callee), arguments);
    for (int32_t tensor : tensors_in(arguments)) {
      node.resizable |= value(tensor).scalar<uint8_t>(kTensorDynamism) != 0;
      written_.insert(tensor);
    }
    return node;
  }

 private:
  // The arguments end with the `out` tensors, and then once more with what is returned.
  Node kernel(const Table& op, Indices arguments) const {
    std::string name = op.string(kOperatorName), overload = op.string(kOperatorOverload);
    size_t colons = name.find("::");
    std::string base = colons == name.npos ? name : name.substr(colons + 2);
    Node node;
    node.type = overload.empty() ? base : base + "." + overload;
    node.backend = kernel_library(name.substr(0, colons), node.type);
    if (arguments.empty()) return node;

    Indices outputs = tensors_in({arguments.back()});
    arguments.pop_back();
    Indices inputs = tensors_in(arguments);
    if (inputs.size() > outputs.size() &&
        std::equal(outputs.rbegin(), outputs.rend(), inputs.rbegin()))
      inputs.resize(inputs.size() - outputs.size());
    node.shapes = signature(inputs, outputs);
    if (!outputs.empty())
      node.flops = 2 * multiply_adds(base, arguments, product(shape(outputs[0])));
    return node;
  }

  // Nothing marks where a delegate's outputs start, but nothing has written them yet.
  Node delegate(const Table& backend, const Indices& arguments) const {
    Indices inputs, outputs;
    for (int32_t tensor : tensors_in(arguments)) {
      bool constant = value(tensor).scalar<uint32_t>(kTensorBuffer) != 0;
      (constant || written_.count(tensor) ? inputs : outputs).push_back(tensor);
    }
    std::string id = backend.string(kOnlyField);
    return {true, id, signature(inputs, outputs), id == "XnnpackBackend" ? "XNNPACK" : id};
  }

  std::string signature(const Indices& inputs, const Indices& outputs) const {
    if (outputs.empty()) return shapes(inputs);
    return shapes(inputs) + (inputs.empty() ? "-> " : " -> ") + shapes(outputs);
  }

  uint64_t multiply_adds(const std::string& op, const Indices& arguments, uint64_t outputs) const {
    if (op == "mm" || op == "bmm" || op == "linear" || op == "addmm") {
      Shape left = shape(arguments.at(op == "addmm" ? 1 : 0));
      return left.empty() ? 0 : outputs * left.back();
    }
    if (op != "convolution") return 0;
    bool transposed =
        tag(arguments.at(6)) == kBoolTag && value(arguments[6]).scalar<uint8_t>(kOnlyField) != 0;
    return (transposed ? product(shape(arguments[0])) : outputs) * product(shape(arguments[1]), 1);
  }

  Indices tensors_in(const Indices& arguments) const {
    Indices tensors;
    for (int32_t index : arguments) {
      if (tag(index) == kTensorTag) tensors.push_back(index);
      if (tag(index) != kTensorListTag && tag(index) != kOptionalTensorListTag) continue;
      for (int32_t item : value(index).scalars<int32_t>(kOnlyField))
        if (item >= 0 && tag(item) == kTensorTag) tensors.push_back(item);
    }
    return tensors;
  }

  std::string shapes(const Indices& tensors) const {
    std::string text;
    for (int32_t tensor : tensors) text += (text.empty() ? "" : ", ") + to_string(shape(tensor));
    return text;
  }

  uint8_t tag(int32_t index) const { return values_.at(index).scalar<uint8_t>(kTag); }
  Table value(int32_t index) const { return values_.at(index).table(kUnion); }
  Shape shape(int32_t index) const { return value(index).scalars<int32_t>(kTensorSizes); }

  std::vector<Table> values_, operators_, delegates_;
  std::set<int32_t> written_;
};

// Mapped, since only the program at the start is looked at, and never the weights behind it.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path) {
    int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) throw std::runtime_error("cannot read " + path + ": " + strerror(errno) + ".");
    size_t size = lseek(file, 0, SEEK_END);
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (start != MAP_FAILED) bytes = {static_cast<char*>(start), size};
  }
  ~MappedFile() { munmap(const_cast<char*>(bytes.data()), bytes.size()); }

  std::string_view bytes;
};

std::vector<Chain> chains_of(const Table& table) {
  Plan plan(table);
  std::vector<Chain> chains;
  for (const Table& chain : table.tables(kPlanChains)) {
    chains.emplace_back();
    for (const Table& instruction : chain.tables(kChainInstructions))
      chains.back().push_back(plan.describe(instruction));
  }
  return chains;
}

}  // namespace

std::vector<Chain> read_nodes(const std::string& path, const std::string& method) {
  MappedFile file(path);
  if (file.bytes.size() < 8 || file.bytes.substr(4, 2) != "ET")
    throw std::runtime_error(path + " is not an ExecuTorch program. Export one to a .pte file.");
  std::string methods;
  try {
    for (const Table& plan : Table::root(file.bytes).tables(kProgramPlans)) {
      if (plan.string(kPlanName) == method) return chains_of(plan);
      methods += (methods.empty() ? "" : ", ") + plan.string(kPlanName);
    }
  } catch (const std::out_of_range&) {
    throw std::runtime_error(path + " is damaged or cut short. Export it, or copy it, again.");
  }
  throw std::runtime_error(path + " has no method '" + method +
                           "'. Give --method one of: " + methods + ".");
}

}  // namespace profkit
