/* What a span costs, beside the two clock reads that any timer needs. span_cost.py runs it. */
#include <profkit.h>

enum { SPANS = 200000, ROUNDS = 11 };

static profkit_label label = {.name = "empty", .role = PROFKIT_OPERATOR};
static volatile uint64_t sink;

static void spans(void) {
  for (int i = 0; i < SPANS; i++) profkit_end(profkit_begin(&label));
}

static void clock_reads(void) {
  for (int i = 0; i < SPANS; i++) {
    uint64_t start = profkit_now();
    sink = profkit_now() - start;
  }
}

/* CPU time, the kernel's included, so that page faults count and other programs do not. */
static double cost(void (*loop)(void)) {
  uint64_t start = profkit_clock_(CLOCK_THREAD_CPUTIME_ID);
  loop();
  return (double)(profkit_clock_(CLOCK_THREAD_CPUTIME_ID) - start) / SPANS;
}

int main(void) {
  for (int round = 0; round < ROUNDS; round++) {
    double span = cost(spans);
    printf("%.1f %.1f\n", span, cost(clock_reads));
  }
}
