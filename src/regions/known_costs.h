/* The costs of marks that one thread has measured, for the process's later threads. */
#ifndef TARE_REGIONS_KNOWN_COSTS_H
#define TARE_REGIONS_KNOWN_COSTS_H

#include "regions/marker.h"

/* Fills in the costs of the thread's record, if a thread that counts in the same way left some. */
bool known_costs_take(struct marker *marker);

/* Keeps the record's costs, unless one could not be measured. */
void known_costs_add(const struct marker *marker);

#endif
