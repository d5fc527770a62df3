/* Repeated measurements of one small cost. */
#ifndef TARE_COUNTERS_SAMPLES_H
#define TARE_COUNTERS_SAMPLES_H

#include <stdbool.h>
#include <stdint.h>

#include "support/arithmetic.h"

enum { KEPT_SAMPLES = 15 };

/* Only the latest are kept, so earlier ones serve to warm the caches. */
struct samples {
  int32_t latest[KEPT_SAMPLES];
  unsigned count;
};

static inline void samples_add(struct samples *samples, int64_t sample) {
  if (sample == (int32_t)sample) samples->latest[samples->count++ % KEPT_SAMPLES] = (int32_t)sample;
}

static inline bool samples_suffice(const struct samples *samples) {
  return samples->count > KEPT_SAMPLES / 2;
}

/* The mean of the middle half: interrupts are left out, and a coarse clock's steps average out. */
static inline int64_t samples_typical(const struct samples *samples) {
  unsigned count = samples->count < KEPT_SAMPLES ? samples->count : KEPT_SAMPLES;
  int32_t sorted[KEPT_SAMPLES];
  for (unsigned i = 0; i < count; i++) { /* qsort() is not for signal handlers */
    unsigned place = i;
    for (; place && sorted[place - 1] > samples->latest[i]; place--)
      sorted[place] = sorted[place - 1];
    sorted[place] = samples->latest[i];
  }
  unsigned outer = count / 4;
  double sum = 0;
  for (unsigned i = outer; i < count - outer; i++) sum += sorted[i];
  return nearest_whole(sum / (count - 2 * outer));
}

#endif
