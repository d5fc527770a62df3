/* Snapshots for the counted thread, without a system call where the pages allow. */
#ifndef TARE_COUNTERS_CACHE_H
#define TARE_COUNTERS_CACHE_H

#include "counters/set.h"

/* Further bits of tare_slot.flags. A slot with neither reads a hardware counter. */
enum {
  SLOT_STILL = 2, /* the count is `bias` */
  SLOT_CLOCK = 4  /* the count is `bias` and the nanoseconds since the cache's tick */
};

/* Like tare_slot_read(), for every kind of slot. */
static inline int slot_read(const struct tare_slot *slot, uint64_t elapsed_ns, int64_t *value) {
  const volatile struct tare_slot *in_order = slot;
  uint32_t seen = in_order->seen, flags = in_order->flags;
  if (!(flags & (SLOT_STILL | SLOT_CLOCK))) return tare_slot_read(slot, value);
  uint64_t count = in_order->bias + (flags & SLOT_CLOCK ? elapsed_ns : 0);
  if (__builtin_expect(*in_order->lock != seen, 0)) return -1;
  *value = (int64_t)count;
  return (int)(flags & TARE_SLOT_LAST);
}

/* Takes a snapshot of an enabled set that has mapped groups. Returns 0 or fail(). */
int cache_snapshot(struct set *set, uint64_t *snapshot);

/* Reads each hardware counter straight from its page, far sooner than a refresh would get to it.
 * Gives a count for each of the set's counters, or NO_GLIMPSE. Changes nothing, so needs no lock.
 */
#define NO_GLIMPSE INT64_MAX
void cache_glimpse(const struct set *set, int64_t *counts);

/* Writes the cached groups' health and times, as they were at a tick when the cache held. */
void cache_times_at(const struct set *set, uint64_t tick, uint64_t *snapshot);

void cache_drop(struct set *set);

#endif
