/* From a set's events and options to libtare's list, scope and flags. */
#ifndef TARE_PAPI_PLAN_H
#define TARE_PAPI_PLAN_H

#include "sets.h"

bool plan_counts_caller_alone(const struct plan *plan);

/* Overflows go to `set`. Returns PAPI_OK or refuses. */
int plan_open(const struct plan *plan, struct set *set, struct tare_set **counters);

/* Makes the event the last member, and opens nothing. Returns PAPI_OK or refuses. */
int plan_add(struct plan *plan, int code);

/* An event's place among the members, or -1. */
int plan_find(const struct plan *plan, int code);

#endif
