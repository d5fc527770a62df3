/* Repeated measurements of one small cost. */
#ifndef TARE_COUNTERS_MEASUREMENTS_H
#define TARE_COUNTERS_MEASUREMENTS_H

#include <stdbool.h>
#include <stdint.h>

#include "support/arithmetic.h"

enum { KEPT_MEASUREMENTS = 15 };

/* Only the latest are kept, so earlier ones serve to warm the caches. */
struct measurements {
  int32_t latest[KEPT_MEASUREMENTS];
  unsigned count;
};

static inline void measurements_add(struct measurements *measurements, int64_t measurement) {
  if (measurement == (int32_t)measurement)
    measurements->latest[measurements->count++ % KEPT_MEASUREMENTS] = (int32_t)measurement;
}

static inline bool measurements_suffice(const struct measurements *measurements) {
  return measurements->count > KEPT_MEASUREMENTS / 2;
}

/* The mean of the middle half: interrupts are left out, and a coarse clock's steps average out. */
static inline int64_t measurements_typical(const struct measurements *measurements) {
  unsigned count =
      measurements->count < KEPT_MEASUREMENTS ? measurements->count : KEPT_MEASUREMENTS;
  int32_t sorted[KEPT_MEASUREMENTS];
  for (unsigned i = 0; i < count; i++) { /* qsort() is not for signal handlers */
    unsigned place = i;
    for (; place && sorted[place - 1] > measurements->latest[i]; place--)
      sorted[place] = sorted[place - 1];
    sorted[place] = measurements->latest[i];
  }
  unsigned outer = count / 4;
  double sum = 0;
  for (unsigned i = outer; i < count - outer; i++) sum += sorted[i];
  return nearest_whole(sum / (count - 2 * outer));
}

#endif
