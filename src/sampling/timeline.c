#include "sampling/timeline.h"

#include "kernel/ticks.h"

enum { PAIR_ATTEMPTS = 3 };

/* An interrupt may come between the two clocks, so the tightest of a few tries is kept. */
static void pair_clocks(struct timeline *timeline) {
  uint64_t best_gap = UINT64_MAX;
  for (int attempt = 0; attempt < PAIR_ATTEMPTS; attempt++) {
    uint64_t before = arch_cycles(), ns = ticks_clock_ns();
    arch_fence();
    uint64_t gap = arch_cycles() - before;
    if (gap >= best_gap) continue;
    best_gap = gap;
    timeline->cycles = before + gap / 2;
    timeline->ns = ns;
  }
}

static void follow_scheduler_clock(struct timeline *timeline, user_page *page) {
  uint32_t lock, multiplier;
  unsigned shift;
  uint64_t zero;
  do {
    lock = page->lock;
    order_loads();
    zero = page->time_zero, multiplier = page->time_mult, shift = page->time_shift & 63;
    order_loads();
  } while (page->lock != lock);
  uint64_t unit = UINT64_C(1) << shift, whole = timeline->cycles / unit;
  timeline->scheduler_ns = zero + whole * multiplier + timeline->cycles % unit * multiplier / unit;
  timeline->ns_per_scheduler_ns =
      multiplier ? timeline->ns_per_cycle * (double)unit / multiplier : 1;
}

void timeline_update(struct timeline *timeline, user_page *page) {
  pair_clocks(timeline);
  if (!timeline->first_ns) {
    timeline->first_cycles = timeline->cycles;
    timeline->first_ns = timeline->ns;
  }
  if (timeline->cycles > timeline->first_cycles)
    timeline->ns_per_cycle = (double)(timeline->ns - timeline->first_ns) /
                             (double)(timeline->cycles - timeline->first_cycles);
  timeline->uses_scheduler_clock = page != NULL;
  if (page) follow_scheduler_clock(timeline, page);
}

uint64_t timeline_from_kernel(const struct timeline *timeline, uint64_t time) {
  if (!timeline->uses_scheduler_clock) return time;
  double distance = (double)(int64_t)(time - timeline->scheduler_ns);
  return timeline->ns + (uint64_t)(int64_t)(distance * timeline->ns_per_scheduler_ns);
}
