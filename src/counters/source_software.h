/* What only software events offer. */
#ifndef TARE_COUNTERS_SOURCE_SOFTWARE_H
#define TARE_COUNTERS_SOURCE_SOFTWARE_H

#include "counters/set.h"

/* Makes the set's fault rings forget the reads so far. */
void software_stop_rings(struct set *set);

#endif
