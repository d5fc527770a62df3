/* Slow calls: those that a refresh, a system call or a shared PMU keeps from the fast path. */
#ifndef TARE_REGIONS_SNAPSHOTS_H
#define TARE_REGIONS_SNAPSHOTS_H

#include "regions/marker.h"

static inline size_t snapshot_words(const struct marker *marker) {
  return marker_counts(marker) ? set_of(marker->set)->word_count : 0;
}

/* Fills marker->snapshot and the tick in marker->now. It makes every open call slow, and then
 * gives the set a new baseline, so that the fast path can go on after a stretch that was inexact.
 */
void snapshot_take(struct marker *marker);

/* Fills `snapshot` from what a fast read gave since the last snapshot_take(). */
void snapshot_from_values(const struct marker *marker, const int64_t *values, uint64_t *snapshot);

/* What the thread does between these two is left out of every open call. Both keep errno. */
void snapshot_pause(struct marker *marker);
void snapshot_resume(struct marker *marker);

/* Writes the node's spare copy of the sums, for a slow call that ended at marker->snapshot. */
void snapshot_sum_up(const struct marker *marker, struct node *node);

#endif
