#include "options.h"

#include <getopt.h>

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>

namespace profkit {
namespace {

constexpr char kUsage[] = R"(usage: profkit_executorch MODEL.pte [OPTIONS]
  --data FILE.ptd     weights kept outside the model; may repeat
  --method NAME       the method to run (forward)
  --input FILE.npy    the next tensor input; those not given are random
  --seed N            seeds the random inputs (0)
  --threads N         the size of the thread pool (ExecuTorch's choice)
  --warmup N          inferences before measuring (3)
  --iterations N      measure at least this many inferences (10)
  --min-time SECONDS  and for at least this long (2, or 0 with --iterations)
  --no-operators      leave the event tracer off
  --save-outputs      write the first inference's input-N.npy and output-N.npy
                      in $PROFKIT_RESULTS, or else here
  --examples FILE.npy  measure nothing: run once on each of the arrays that are saved end to end in
                      FILE, and write the outputs, stacked, there too. One for each tensor input.)";

constexpr option kFlags[] = {{"data", required_argument, nullptr, 'd'},
                             {"method", required_argument, nullptr, 'm'},
                             {"input", required_argument, nullptr, 'i'},
                             {"examples", required_argument, nullptr, 'e'},
                             {"seed", required_argument, nullptr, 's'},
                             {"threads", required_argument, nullptr, 't'},
                             {"warmup", required_argument, nullptr, 'w'},
                             {"iterations", required_argument, nullptr, 'n'},
                             {"min-time", required_argument, nullptr, 'T'},
                             {"no-operators", no_argument, nullptr, 'O'},
                             {"save-outputs", no_argument, nullptr, 'o'},
                             {"help", no_argument, nullptr, 'h'},
                             {}};

double number(const char* flag, uint32_t least, uint32_t most) {
  char* end;
  double value = strtod(optarg, &end);
  if (end == optarg || *end || !(least <= value && value <= most))
    throw std::runtime_error(std::string("--") + flag + " takes a number from " +
                             std::to_string(least) + " to " + std::to_string(most) + ", not '" +
                             optarg + "'.");
  return value;
}

}  // namespace

Options parse_options(int argc, char** argv) {
  Options options;
  std::optional<double> min_seconds;
  for (int flag, index = 0; (flag = getopt_long(argc, argv, "h", kFlags, &index)) != -1;) {
    const char* name = kFlags[index].name;
    switch (flag) {
      case 'd': options.data.push_back(optarg); break;
      case 'm': options.method = optarg; break;
      case 'i': options.inputs.push_back(optarg); break;
      case 'e': options.examples.push_back(optarg); break;
      case 's': options.seed = number(name, 0, UINT32_MAX); break;
      case 't': options.threads = number(name, 1, 1024); break;
      case 'w': options.warmup = number(name, 0, UINT32_MAX); break;
      case 'n':
        options.iterations = number(name, 1, UINT32_MAX);
        options.min_seconds = 0;
        break;
      case 'T': min_seconds = number(name, 0, 86400); break;
      case 'O': options.operators = false; break;
      case 'o': options.save_outputs = true; break;
      case 'h': puts(kUsage); exit(0);
      default: throw std::runtime_error(kUsage);
    }
  }
  if (optind != argc - 1) throw std::runtime_error(kUsage);
  options.model = argv[optind];
  options.min_seconds = min_seconds.value_or(options.min_seconds);
  return options;
}

}  // namespace profkit
