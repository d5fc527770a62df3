/* Slow calls: those that a refresh, a system call or a shared PMU keeps from the fast path. */
#ifndef TARE_REGIONS_SNAPSHOTS_H
#define TARE_REGIONS_SNAPSHOTS_H

#include "regions/marker.h"

/* Fills marker->snapshot and the tick in marker->now. It first makes every open call slow. */
void snapshot_take(struct marker *marker);

/* What the thread does between these two is left out of every open call. Both keep errno. */
void snapshot_pause(struct marker *marker);
void snapshot_resume(struct marker *marker);

/* A series' value from the node's snapshot to the marker's, in the unit that the file keeps. */
struct tare_detail snapshot_detail(const struct marker *marker, const struct node *node,
                                   size_t series);

/* Writes the node's spare copy of the sums, for a slow call that ended at marker->snapshot. */
void snapshot_sum_up(const struct marker *marker, struct node *node);

#endif
