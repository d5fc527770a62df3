#include "sampling/timeline.h"

#include "kernel/ticks.h"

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
  struct clock_pair now = ticks_both_clocks();
  timeline->cycles = now.cycles;
  timeline->ns = now.ns;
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
