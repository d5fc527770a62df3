/* The set with which a thread counts events for each request. The recorder asked for it, and not
 * the program. Its values are exact or missing, and never estimates.
 *
 * Only the counted thread uses these calls, and never from a signal handler. */
#ifndef TARE_COUNTERS_REQUEST_SET_H
#define TARE_COUNTERS_REQUEST_SET_H

#include "counters/meter.h"

/* Opens and starts a set whose values are all whole counts of the calling thread's own work.
 * Returns their number, or fail(). */
int request_set_open(struct tare_set **hot, const char *events);

/* Whether tare_slots_read() gives the values. */
ALWAYS_INLINE bool request_set_is_inline(const struct tare_set *hot) {
  return gate_key(hot) == GATE_INLINE;
}

/* Gives the values since the last reset. Returns why some are TARE_MISSING, or NULL. */
const char *request_set_read(struct tare_set *hot, int64_t *values);

/* Closes the descriptors that a forked child has inherited. Async-signal-safe, unlike
 * tare_close(). Returns whether that may follow. */
bool request_set_close_in_child(struct tare_set *hot);

#endif
