/* The scenarios that use the drop-in libpapi. */
#ifndef TARE_TESTS_PAPI_SCENARIOS_H
#define TARE_TESTS_PAPI_SCENARIOS_H

#include "scenarios.h"

void papi_count(const struct scenario *scenario, struct outcome *outcome);
void papi_count_with_overflow(const struct scenario *scenario, struct outcome *outcome);
void papi_count_arrays(const struct scenario *scenario, struct outcome *outcome);
void papi_mark_regions(const struct scenario *scenario, struct outcome *outcome);
void papi_describe_machine(const struct scenario *scenario, struct outcome *outcome);
void papi_list_events(const struct scenario *scenario, struct outcome *outcome);

#endif
