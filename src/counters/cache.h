/* Snapshots for the counted thread, without a system call where the pages allow. */
#ifndef TARE_COUNTERS_CACHE_H
#define TARE_COUNTERS_CACHE_H

#include "counters/set.h"

/* Further bits of tare_slot.flags. A slot with neither reads a hardware counter. */
enum {
  SLOT_STILL = 2, /* the count is `bias` */
  SLOT_CLOCK = 4  /* the count is `bias` and the nanoseconds since the cache's tick */
};

/* Like tare_slot_step(), for every kind of slot. */
static inline struct tare_step slot_step(const struct tare_slot **cursor, uint64_t elapsed_ns) {
  const volatile struct tare_slot *slot = *cursor;
  struct tare_step step = {.seen = slot->seen};
  uint32_t flags = slot->flags;
  if (!(flags & (SLOT_STILL | SLOT_CLOCK))) return tare_slot_step(cursor);
  ++*cursor;
  step.bias = slot->bias;
  step.count = step.bias + (flags & SLOT_CLOCK ? elapsed_ns : 0);
  step.lock = *slot->lock;
  step.more = (int32_t)flags;
  return step;
}

/* Returns whether the slot was still good. */
static inline bool slot_read(const struct tare_slot *slot, uint64_t elapsed_ns, uint64_t *count) {
  struct tare_step step = slot_step(&slot, elapsed_ns);
  *count = step.count;
  return step.lock == step.seen;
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
