/* Which of the vendors' lists apply to the CPU, and which PMUs have their events. */
#ifndef TARE_EVENTS_VENDOR_EVENTS_H
#define TARE_EVENTS_VENDOR_EVENTS_H

#include "events/tables/vendor_table.h"

/* NULL for a model that no list is for. */
const struct vendor_list *vendor_list_for(struct names *names, unsigned core_type);

/* Seeks the name among one core type's events, or among those outside the cores. */
bool vendor_find_on_core(struct names *names, unsigned core_type, struct slice name,
                         struct vendor_event *event);
bool vendor_find_in_uncore(struct names *names, struct slice name, struct vendor_event *event);

/* The same for whichever of the two the PMU is. */
bool vendor_find_on_pmu(struct names *names, const struct pmu *pmu, struct slice name,
                        struct vendor_event *event);

/* Whether a PMU of this machine is one that an uncore event is for. */
bool vendor_event_is_for(const struct vendor_event *event, const struct pmu *pmu);

/* Visits each name once, but no uncore event whose PMU this machine lacks. */
void vendor_visit(struct names *names, const struct vendor_visitor *visitor);

#endif
