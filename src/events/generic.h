/* The names that the kernel knows on every CPU, and raw codes. */
#ifndef TARE_EVENTS_GENERIC_H
#define TARE_EVENTS_GENERIC_H

#include <stdbool.h>

#include "events/event.h"

/* Sets the type, config and PMU for a lower-case name. False if it is none of these. */
bool generic_encode(const char *name, struct encoding *encoding);

/* Whether the event is a clock that runs, in nanoseconds, whenever its thread does. */
bool generic_is_clock(const struct perf_event_attr *attr);

/* Whether the event happens only as a thread is switched, and so only in kernel mode. */
bool generic_is_switch(const struct perf_event_attr *attr);

#endif
