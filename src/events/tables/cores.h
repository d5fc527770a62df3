/* Finds the machine's PMUs and its types of core, or stand-ins for those of an absent CPU. */
#ifndef TARE_EVENTS_CORES_H
#define TARE_EVENTS_CORES_H

#include "events/pmu.h"

/* Fills in names->cores, once. There is always a core PMU, unless it returns false because memory
 * ran out. */
bool pmus_find_cores(struct names *names);

/* The same, and names->pmus too. A server has a hundred, which few names need. */
bool pmus_find_all(struct names *names);

#endif
