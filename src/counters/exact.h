/* A running set as request marks use it: the program has not asked for it, and a value is exact or
 * missing. Only the counted thread uses these calls, and never from a signal handler. */
#ifndef TARE_COUNTERS_EXACT_H
#define TARE_COUNTERS_EXACT_H

#include "counters/meter.h"

/* Opens and starts a set whose values are all whole counts of the calling thread's own work.
 * Returns their number, or fail(). */
int exact_open(struct tare_set **hot, const char *events);

/* Whether tare_slots_read() gives the values. */
ALWAYS_INLINE bool exact_is_inline(const struct tare_set *hot) {
  return gate_key(hot) == GATE_INLINE;
}

/* Gives the values since the last reset. Returns why some are TARE_MISSING, or NULL. */
const char *exact_read(struct tare_set *hot, int64_t *values);

/* Closes the descriptors that a forked child has inherited. Async-signal-safe, unlike
 * tare_close(). Returns whether that may follow. */
bool exact_disinherit(struct tare_set *hot);

#endif
