/* The names that the kernel knows on every CPU, and raw codes. */
#ifndef TARE_EVENTS_GENERIC_H
#define TARE_EVENTS_GENERIC_H

#include <linux/perf_event.h>
#include <stdbool.h>

#include "support/slice.h"

/* Sets the type and config for one of perf's names. `loosely` adds PAPI's spellings: underscores
 * for hyphens, and the kernel's constants. It also adds single words such as node and dummy, which
 * yield to a preset file's names. */
bool generic_encode(struct slice name, bool loosely, struct perf_event_attr *attr);

/* The same for rNNNN. */
bool generic_encode_raw(struct slice name, struct perf_event_attr *attr);

struct generic_event {
  char name[32], description[96];
  const char *alias;
  uint32_t type, config;
};

/* Fills in one of the events in turn. False past the last. */
bool generic_event(size_t index, struct generic_event *event);

/* The event that an attr counts. False if it has no generic name. */
bool generic_event_of(const struct perf_event_attr *attr, struct generic_event *event);

/* Whether the kernel chooses the hardware event. */
static inline bool generic_is_hardware(const struct perf_event_attr *attr) {
  return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* Whether the event is a clock that runs, in nanoseconds, whenever its thread does. */
bool generic_is_clock(const struct perf_event_attr *attr);

/* Whether the event happens only as a thread is switched, and so only in kernel mode. */
bool generic_is_switch(const struct perf_event_attr *attr);

#endif
