/* Measures what marks cost on this thread, by running them on paths that are then thrown away.
 *
 * The reader subtracts these costs, so all of a mark's work must be measured here. A plain begin
 * and end always do the same work. Any extra work is counted as a chore; see format.h. */
#ifndef TARE_REGIONS_CALIBRATION_H
#define TARE_REGIONS_CALIBRATION_H

#include "regions/marker.h"

/* Fills in the costs of the thread's record, with an earlier thread's where those hold. A snapshot
 * must just have been taken, and no region may have been begun. */
void calibrate(struct marker *marker);

#endif
