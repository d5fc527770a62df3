/* Measures what marks cost on this thread, by running them on paths that are then thrown away. */
#ifndef TARE_REGIONS_CALIBRATION_H
#define TARE_REGIONS_CALIBRATION_H

#include "regions/marker.h"

/* Fills in the costs of the thread's record, with an earlier thread's where those hold. A snapshot
 * must just have been taken, and no region may have been begun. */
void calibrate(struct marker *marker);

#endif
