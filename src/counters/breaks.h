/* Notices a break: the kernel has stopped a running set, and tare did not ask it to.
 *
 * That happens when a CPU goes offline, on prctl(), and at the exec of a privileged program. The
 * event's clock stops along with its count, so the short count would look exact. Each snapshot
 * therefore holds the number of breaks so far. If that number grows in an interval, the interval is
 * reported as not counted. */
#ifndef TARE_COUNTERS_BREAKS_H
#define TARE_COUNTERS_BREAKS_H

#include "counters/set.h"

void breaks_open(struct counter_set *set);
void breaks_close(struct counter_set *set);

/* The rest need the set's lock. This one is for a set that has just been enabled. */
void breaks_begin(struct counter_set *set);

/* For the thread scope, straight after the counted thread's snapshot. If it returns true, the
 * snapshot must be taken again, by read(). */
bool breaks_look_back(struct counter_set *set, const uint64_t *snapshot);

/* For the other scopes, before a snapshot, and before the groups are disabled. */
void breaks_look(struct counter_set *set);

/* For a snapshot by another thread, or a signal handler, which can change nothing. */
static inline uint64_t breaks_so_far(const struct counter_set *set) {
  const struct breaks *breaks = &set->breaks;
  return breaks->count + (breaks->is_stalled || tripwire_is_tripped(&breaks->tripwire));
}

/* Why an interval with a break has no counts. */
const char *breaks_cause(const struct counter_set *set);

#endif
