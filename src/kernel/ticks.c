#include "kernel/ticks.h"

#include <pthread.h>
#include <time.h>

#include "kernel/clock_source.h"

enum { NS_PER_SECOND = 1000000000, LONGEST_WINDOW_NS = 100000000, PAIR_ATTEMPTS = 3 };

bool ticks_are_cycles;

uint64_t ticks_clock_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_RAW, &now); /* like the scheduler's clock, NTP does not bend it */
  return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* Keeps the tightest of a few tries, as an interrupt may come between the two clocks. */
struct clock_pair ticks_both_clocks(void) {
  struct clock_pair best = {0};
  uint64_t best_gap = UINT64_MAX;
  for (int attempt = 0; attempt < PAIR_ATTEMPTS; attempt++) {
    uint64_t before = arch_cycles(), ns = ticks_clock_ns();
    arch_fence();
    uint64_t gap = arch_cycles() - before;
    if (gap < best_gap) best = (struct clock_pair){before + gap / 2, ns}, best_gap = gap;
  }
  return best;
}

static struct tick_rate rate_of(double ns_per_tick, double window_ns) {
  if (window_ns > LONGEST_WINDOW_NS) window_ns = LONGEST_WINDOW_NS;
  return (struct tick_rate){(uint64_t)(ns_per_tick * (1U << TICKS_SHIFT)),
                            (uint64_t)(window_ns / ns_per_tick)};
}

#ifdef ARCH_X86_64
enum { TRUSTED_SPANS = 16, SETTLED_NS = NS_PER_SECOND / 10 };

static struct clock_pair origin;
static uint64_t settled_scaled_ns;

static void choose_clock(void) {
  char name[CLOCK_SOURCE_SIZE];
  clock_source_name(name);
  ticks_are_cycles = !clock_source_tsc_obstacle(name);
  origin = ticks_both_clocks();
}

void ticks_init(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, choose_clock);
}

struct tick_rate ticks_rate(void) {
  if (!ticks_are_cycles) return rate_of(1, LONGEST_WINDOW_NS);
  uint64_t settled = __atomic_load_n(&settled_scaled_ns, __ATOMIC_RELAXED);
  if (settled) return rate_of((double)settled / (1U << TICKS_SHIFT), LONGEST_WINDOW_NS);
  struct clock_pair now = ticks_both_clocks();
  double span_ns = (double)(now.ns - origin.ns), cycles = (double)(now.cycles - origin.cycles);
  struct tick_rate rate = rate_of(span_ns / cycles, TRUSTED_SPANS * span_ns);
  if (span_ns > SETTLED_NS) __atomic_store_n(&settled_scaled_ns, rate.scaled_ns, __ATOMIC_RELAXED);
  return rate;
}

#else
void ticks_init(void) {}

struct tick_rate ticks_rate(void) {
  uint64_t hertz = NS_PER_SECOND;
#ifdef ARCH_ARM64
  __asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
#endif
  return rate_of((double)NS_PER_SECOND / (double)hertz, LONGEST_WINDOW_NS);
}
#endif
