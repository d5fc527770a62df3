/* Takes snapshots for the counted thread, without a system call where the kernel's pages allow.
 *
 * The cache is a copy of what the pages said at one clock tick. It holds until a page's lock
 * changes. Until then, the enabled and running times advance with the clock. So a fast call needs
 * to store only a tick, and the times can be worked out later. */
#ifndef TARE_COUNTERS_CACHE_H
#define TARE_COUNTERS_CACHE_H

#include "counters/set.h"

/* Takes a snapshot of an enabled set whose cache is used. Returns 0 or fail(). */
int cache_snapshot(struct counter_set *set, uint64_t *snapshot);

uint64_t cache_ns_since_refresh(const struct cache *cache, uint64_t tick);

/* Writes the cached groups' health and times, as they were at a tick when the cache held. */
void cache_times_at(const struct counter_set *set, uint64_t tick, uint64_t *snapshot);

/* For a source's anchor(): has the kernel fill in the group's part of the cache's snapshot, and
 * takes its times and clocks back to the cache's tick. Returns 0 or fail(). */
int cache_anchor_by_read(struct counter_set *set, const struct group *group);

/* Makes the next snapshot find the cache stale, as a context switch does. */
void cache_expire(struct counter_set *set);

/* Call it when groups are enabled or disabled, as their times then part ways. */
void cache_forget(struct counter_set *set);

#endif
