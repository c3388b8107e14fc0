// A small model, marked with profkit.h: conv2d, matmul, layer_norm and softmax.
//
//   c++ -O2 -g -std=c++17 -pthread -I "$(profkit include)" tiny_model.cc -o tiny_model
//   profkit record -- ./tiny_model
//
// It also times its operators with a clock of its own, and prints the totals.

#include <profkit.h>

#include <chrono>
#include <climits>
#include <deque>
#include <map>
#include <random>
#include <string>

#include "kernels.h"

namespace tiny {

constexpr char kUsage[] =
    "usage: tiny_model [--iterations 100] [--warmup 3] [--threads 2] [--size 48]\n"
    "                  [--slow OPERATOR=FACTOR]...\n"
    "  --size  the side of the input image; the work grows with its square\n"
    "  --slow  makes conv2d, matmul, layer_norm or softmax do FACTOR (1 to 1000) times the work\n";

struct Options {
  int iterations = 100, warmup = 3, threads = 2, size = 48;
  std::map<std::string, double> work = {
      {"conv2d", 1}, {"matmul", 1}, {"layer_norm", 1}, {"softmax", 1}};
};

[[noreturn]] void refuse(const std::string& what) {
  fprintf(stderr, "tiny_model: cannot use '%s'\n%s", what.c_str(), kUsage);
  exit(2);
}

double number(const std::string& text, double least, double most) {
  char* end;
  double value = strtod(text.c_str(), &end);
  if (text.empty() || *end || !(least <= value && value <= most)) refuse(text);
  return value;
}

Options parse(int argc, char** argv) {
  Options options;
  for (int i = 1; i < argc; i++) {
    std::string flag = argv[i], value;
    if (size_t equals = flag.find('='); equals != flag.npos) {
      value = flag.substr(equals + 1);
      flag.resize(equals);
    } else if (i + 1 < argc) {
      value = argv[++i];
    }
    std::string name = value.substr(0, value.find('='));
    if (flag == "--iterations") options.iterations = number(value, 1, INT_MAX);
    else if (flag == "--warmup") options.warmup = number(value, 0, INT_MAX);
    else if (flag == "--threads") options.threads = number(value, 1, 256);
    else if (flag == "--size") options.size = number(value, 1, 1024);
    else if (flag != "--slow") refuse(flag);
    else if (name == value || !options.work.count(name)) refuse(value);
    else options.work[name] = number(value.substr(name.size() + 1), 1, 1000);
  }
  return options;
}

Matrix random_matrix(int rows, int columns) {
  std::minstd_rand generator(rows + columns);
  std::uniform_real_distribution<float> uniform(-0.5, 0.5);
  Matrix matrix(rows, columns);
  for (float& value : matrix.values) value = uniform(generator);
  return matrix;
}

std::string shape(const Matrix& matrix) {
  return std::to_string(matrix.rows) + "x" + std::to_string(matrix.columns);
}

struct Operator {
  Operator(const std::string& name, const std::string& shapes, uint64_t flops,
           ThreadPool::Task kernel)
      : label(name, PROFKIT_OPERATOR, name, shapes, "cpu", flops), kernel(std::move(kernel)) {}

  profkit::Label label;
  ThreadPool::Task kernel;
  std::chrono::nanoseconds total{0};
};

class Model {
 public:
  explicit Model(const Options& options) : options_(options), pool_(options.threads) {
    std::string square = "1x" + std::to_string(options.size) + "x" + std::to_string(options.size);
    std::string same = shape(hidden_) + " -> " + shape(hidden_);
    operators_.emplace_back("conv2d", square + "x16, 32x3x3x16 -> " + square + "x32",
                            2 * pixels_ * filters_.values.size(), [this](int begin, int end) {
                              conv2d(image_, options_.size, filters_, features_, begin, end);
                            });
    operators_.emplace_back(
        "matmul", shape(features_) + ", " + shape(weights_) + " -> " + shape(hidden_),
        2 * pixels_ * weights_.values.size(),
        [this](int begin, int end) { matmul(features_, weights_, hidden_, begin, end); });
    operators_.emplace_back("layer_norm", same, 0, [this](int begin, int end) {
      layer_norm(hidden_, normalized_, begin, end);
    });
    operators_.emplace_back("softmax", same, 0, [this](int begin, int end) {
      softmax(normalized_, scores_, begin, end);
    });
  }

  [[gnu::noinline]] void forward(bool measured) {
    for (Operator& op : operators_) {
      profkit::Scope span(op.label);
      auto start = std::chrono::steady_clock::now();
      run(op);
      if (measured) op.total += std::chrono::steady_clock::now() - start;
    }
  }

  void print_totals() const {
    for (const Operator& op : operators_)
      printf("%-10s %12lld ns\n", op.label.name, static_cast<long long>(op.total.count()));
  }

 private:
  // A slowed operator computes its rows again: 1.25 times the work is a quarter of them twice.
  void run(const Operator& op) {
    double work = options_.work.at(op.label.name);
    pool_.parallel_for(pixels_, [&](int begin, int end) {
      for (double left = work; left > 0; left--)
        op.kernel(begin, begin + std::lround(std::min(left, 1.0) * (end - begin)));
    });
  }

  const Options options_;
  const int pixels_ = options_.size * options_.size;
  const Matrix image_ = random_matrix(pixels_, 16), filters_ = random_matrix(32, 9 * 16),
               weights_ = random_matrix(32, 96);
  Matrix features_{pixels_, 32}, hidden_{pixels_, 96}, normalized_{pixels_, 96},
      scores_{pixels_, 96};
  std::deque<Operator> operators_;
  ThreadPool pool_;
};

}  // namespace tiny

int main(int argc, char** argv) {
  tiny::Options options = tiny::parse(argc, argv);
  profkit::Label warmup("warm-up", PROFKIT_WARMUP), inference("inference", PROFKIT_INFERENCE);

  uint64_t start = profkit_now();
  tiny::Model model(options);
  uint64_t loaded = profkit_now();
  profkit_metric(PROFKIT_LOAD_TIME, "ns", loaded - start);

  for (int i = -options.warmup; i < options.iterations; i++) {
    profkit::Scope span(i < 0 ? warmup : inference);
    model.forward(i >= 0);
    if (i == -options.warmup) profkit_metric(PROFKIT_FIRST_INFERENCE, "ns", profkit_now() - loaded);
  }
  profkit_report_peak_memory();

  printf("%d inferences on %d threads; total time per operator:\n", options.iterations,
         options.threads);
  model.print_totals();
}
