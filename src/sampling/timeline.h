/* Brings other clocks onto CLOCK_MONOTONIC_RAW: the cycle clock of marks, and the scheduler's clock
 * of batched samples. Each is converted from the last drain, so a rate's error cannot build up. */
#ifndef TARE_SAMPLING_TIMELINE_H
#define TARE_SAMPLING_TIMELINE_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/user_page.h"

struct timeline {
  uint64_t first_cycles, first_ns;
  uint64_t cycles, ns; /* at the last update */
  double ns_per_cycle;
  bool uses_scheduler_clock;
  uint64_t scheduler_ns;
  double ns_per_scheduler_ns;
};

/* `page` is given only if the kernel stamps records with the scheduler's clock. */
void timeline_update(struct timeline *timeline, user_page *page);

/* For ticks that have lost their top `lost_bits`. */
static inline uint64_t timeline_from_ticks(const struct timeline *timeline, uint64_t ticks,
                                           bool are_cycles, unsigned lost_bits) {
  uint64_t now = are_cycles ? timeline->cycles : timeline->ns;
  int64_t distance = (int64_t)((ticks - now) << lost_bits) >> lost_bits;
  if (are_cycles) distance = (int64_t)((double)distance * timeline->ns_per_cycle);
  return timeline->ns + (uint64_t)distance;
}

uint64_t timeline_from_kernel(const struct timeline *timeline, uint64_t time);

#endif
