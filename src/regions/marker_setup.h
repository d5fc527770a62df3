/* Makes a thread's marker, replaces it after a fork or a restart, and frees it at the end. */
#ifndef TARE_REGIONS_MARKER_SETUP_H
#define TARE_REGIONS_MARKER_SETUP_H

#include "regions/marker.h"

/* The thread's marker, set up if this is its first mark, or the first after a fork or a restart.
 * NULL, after fail(), if memory ran out. */
struct marker *marker_get(void);

/* The same, given `this_marker`. It usually makes no call. */
static inline struct marker *marker_refreshed(struct marker *marker) {
  return LIKELY(marker_has_meter(marker) && !meter_came_through_fork(marker->set)) ? marker
                                                                                   : marker_get();
}

#endif
