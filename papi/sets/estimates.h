/* The values of a multiplexed set.
 *
 * A profiler reads and resets its set at each boundary, which is far more often than the events
 * take turns. So in most stretches between two resets, an event was counted all of the time or not
 * at all. Such a stretch cannot be scaled by its own times.
 *
 * Each stretch is scaled by the share of the time that the event has had since the start. The sum
 * over any kind of stretch then comes out right, and code that never causes the event gets none of
 * it. For this, the counters are never reset. */
#ifndef TARE_PAPI_ESTIMATES_H
#define TARE_PAPI_ESTIMATES_H

#include <tare/tare.h>

/* What an event had at the last reset, since the start. */
struct baseline {
  int64_t raw, value, enabled_ns, running_ns;
};

enum estimate_flag {
  ESTIMATE_FINAL = 1, /* an event that has not had a counter is missing, and not just 0 so far */
  ESTIMATE_ADD = 2,   /* to the values */
  ESTIMATE_RESET = 4
};

/* Takes no lock. `values` may be NULL. Returns 0, TARE_SOME_NOT_COUNTED or libtare's error. */
int estimate(struct tare_set *counters, struct baseline *baselines, unsigned flags,
             long long *values);

#endif
