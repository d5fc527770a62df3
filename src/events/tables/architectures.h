/* What sysfs would say about a core PMU that is not here. */
#ifndef TARE_EVENTS_ARCHITECTURES_H
#define TARE_EVENTS_ARCHITECTURES_H

#include <linux/perf_event.h>

#include "support/slice.h"

/* `vendor` is as in a preset file's `match:`. These return NULL for an unknown name. */

/* The bits of a term, such as "config:0-7". */
const char *architecture_format(struct slice vendor, struct slice term, bool has_long_umask);

/* The terms of an event alias. An empty vendor stands for any. */
const char *architecture_alias(struct slice vendor, struct slice name, char terms[32]);

/* The alias under which the kernel lists a common Arm event, if a core has it. */
const char *architecture_arm_alias(uint64_t config);

/* The common Arm events that stand for a generic one, the best at rank 0. Gives 0 past the last. */
uint16_t architecture_arm_code(const struct perf_event_attr *generic, unsigned rank);

/* Whether an Intel event stays at zero without PEBS. */
bool architecture_needs_pebs(uint64_t config);

#endif
