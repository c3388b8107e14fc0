// Templates, lambdas and library calls that the optimizer inlines several levels deep.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace demo {

template <typename T>
__attribute__((noinline)) T weigh(std::vector<T>& values) {
  std::sort(values.begin(), values.end(), [](T a, T b) { return a > b; });
  return std::inner_product(values.begin(), values.end(), values.rbegin(), T{});
}

__attribute__((noinline)) size_t tally(const std::vector<int>& values) {
  std::map<std::string, int> seen;
  for (int value : values) seen[std::to_string(value % 7)]++;
  return seen.size();
}

}  // namespace demo

int main(int argc, char**) {
  std::vector<int> values(100 * argc);
  std::generate(values.begin(), values.end(), rand);
  std::vector<float> floats(values.begin(), values.end());
  printf("%d %f %zu\n", demo::weigh(values), demo::weigh(floats), demo::tally(values));
}
