/* The sets that count one thread: which of them is parked, and their release when it ends.
 *
 * A parked set is stopped, but its counters run on, so that the next start needs no system call. */
#ifndef TARE_COUNTERS_THREAD_H
#define TARE_COUNTERS_THREAD_H

#include "counters/set.h"

/* Makes a set of the thread scope the calling thread's. Returns 0 or fail(). */
int thread_adopt(struct counter_set *set);

/* Undoes that, from any thread. Also for sets that were never adopted. */
void thread_disown(struct counter_set *set);

/* Frees the hardware for another set: disables the calling thread's parked set, and stops its
 * yielding one. */
void thread_unpark(void);

/* For a running set of the calling thread that the program has not asked for. From now on it
 * yields: it is stopped for good when the thread opens or starts a set that uses the hardware. */
void thread_make_yielding(struct counter_set *set);

/* Whether the calling thread has such a set open already. */
bool thread_uses_hardware(void);

/* Whether enabling the set could take counters from one that is running. */
bool thread_would_compete(const struct counter_set *set);

/* These two need the set's lock held and its gate closed. The first is for any scope, and leaves
 * the state to the caller. The second is for a set that has just become SET_PARKED. */
int thread_enable(struct counter_set *set);
void thread_park_or_disable(struct counter_set *set);

/* Unparks if a running set is short of counters. Call it after a snapshot. */
void thread_relieve(const struct counter_set *set);

#endif
