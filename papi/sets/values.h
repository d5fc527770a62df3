/* The values of a started set, from libtare or from the energy counters. They include what
 * PAPI_write() has set. These calls take no lock, and return libtare's results. */
#ifndef TARE_PAPI_VALUES_H
#define TARE_PAPI_VALUES_H

#include "sets/event_sets.h"

/* What the calls need of a set. A thread that runs the set has this without the set's lock. */
struct set_view {
  struct event_set *set;
  struct tare_set *counters; /* or NULL if it counts energy */
  bool multiplexed;
};

struct set_view view_of_locked(struct event_set *set);

/* Returns whether the calling thread is running the set on itself, and if so fills `view`. */
static inline bool view_of_callers(int handle, struct set_view *view) {
  uint64_t key = thread_key(&self);
  if (!key_runs(key, handle)) return false;
  *view = (struct set_view){event_set_peek(handle), self.counters, key & KEY_MULTIPLEXED};
  return true;
}

/* In these two, `is_final` is as ESTIMATE_FINAL. */
int values_read(const struct set_view *view, bool is_final, long long *values);

/* Adds the values to `totals`, which may be NULL, and sets them to zero. */
int values_move(const struct set_view *view, bool is_final, long long *totals);

/* For a running set. */
int values_write(const struct set_view *view, const long long *values);

/* A sum is missing if either part is, or if it is too large. Returns whether all are there. */
bool values_add(long long *totals, const long long *values, int count);

/* Takes TARE_SOME_ESTIMATED out of the result of a read or a stop if no time was lost. Such an
 * estimate is a difference of counts that came out below zero. */
int values_excuse(struct tare_set *counters, int result);

#endif
