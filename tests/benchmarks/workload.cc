// CPU-bound workload for making large perf.data recordings.
//
//   g++ -O2 -g -gdwarf-5 -std=c++17 -pthread -fno-omit-frame-pointer \
//       -fno-optimize-sibling-calls -fno-ipa-icf workload.cc -o workload
//   ./workload CPU_SECONDS [THREADS [ROUTES]]
//
// Each thread walks one of ROUTES fixed routes through kDepth levels of template functions and
// ends in a leaf full of inlined STL code: stacks about 20 deep, a few thousand distinct by
// function name, low-numbered routes hotter. The main thread maps and unmaps executable memory
// every 100 ms, so the recording holds MMAP records between its samples.
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

#define NOINLINE __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

namespace work {

#ifndef DEPTH
#define DEPTH 16
#endif
constexpr int kDepth = DEPTH;
double routes = 1000;

INLINE uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 31)) * 0x9e3779b97f4a7c15ull;
  return x ^ (x >> 29);
}

template <typename T>
struct Kernel {
  using Row = std::array<T, 48>;
  static INLINE void Fill(Row& row, uint64_t& seed) {
    std::generate(row.begin(), row.end(), [&] { return T((seed = Mix(seed + 1)) & 0xff); });
  }
  static INLINE T Dot(const Row& a, const Row& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), T{});
  }
  static NOINLINE uint64_t Run(uint64_t seed) {
    Row a, b;
    T total{};
    for (int i = 0; i < 60; ++i) {
      Fill(a, seed);
      Fill(b, seed);
      total += Dot(a, b) + *std::max_element(a.begin(), a.end());
    }
    return seed + uint64_t(total);
  }
};

template <int Level, int Side>
struct Stage {
  static NOINLINE uint64_t Run(uint64_t route, uint64_t seed) { return Dispatch(route, seed) + Level; }

  static INLINE uint64_t Dispatch(uint64_t route, uint64_t seed) {
    if constexpr (Level == kDepth) {
      if (route & 2) return route & 1 ? Kernel<float>::Run(seed) : Kernel<double>::Run(seed);
      return route & 1 ? Kernel<int32_t>::Run(seed) : Kernel<int64_t>::Run(seed);
    } else {
      if (route & 1) return Stage<Level + 1, 1>::Run(route >> 1, seed);
      return Stage<Level + 1, 0>::Run(route >> 1, seed);
    }
  }
};

std::atomic<bool> stop{false};
std::atomic<uint64_t> sink{0};

NOINLINE void Worker(int index) {
  char name[16];
  snprintf(name, sizeof name, "worker-%d", index % 100);
  pthread_setname_np(pthread_self(), name);
  uint64_t seed = index + 1;
  while (!stop.load(std::memory_order_relaxed)) {
    double u = double(Mix(seed) >> 11) / double(1ull << 53);
    seed = Stage<1, 0>::Run(Mix(1 + uint64_t(u * u * routes)), seed);
  }
  sink += seed;
}

}  // namespace work

int main(int argc, char** argv) {
  double cpu_seconds = argc > 1 ? atof(argv[1]) : 5;
  int count = argc > 2 ? atoi(argv[2]) : 4;
  if (argc > 3) work::routes = atof(argv[3]);
  std::vector<std::thread> threads;
  for (int i = 0; i < count; ++i) threads.emplace_back(work::Worker, i);
  while (double(clock()) / CLOCKS_PER_SEC < cpu_seconds) {
    void* p = mmap(nullptr, 1 << 16, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    usleep(100000);
    if (p != MAP_FAILED) munmap(p, 1 << 16);
  }
  work::stop = true;
  for (auto& t : threads) t.join();
  return 0;
}
