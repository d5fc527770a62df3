/* A few microseconds of work that surely causes certain events, and which events those are. */
#ifndef TARE_EVENTS_KNOWN_WORK_H
#define TARE_EVENTS_KNOWN_WORK_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "support/slice.h"

/* A bit of its own for each preset or generic event that the work causes, and 0 for any other. */
uint64_t known_work_bit_of_preset(struct slice name);
uint64_t known_work_bit_of_generic(const struct perf_event_attr *attr);

/* False if it had no memory to work on. */
bool known_work_do(void);

#endif
