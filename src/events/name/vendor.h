/* The names in the vendors' lists. */
#ifndef TARE_EVENTS_VENDOR_H
#define TARE_EVENTS_VENDOR_H

#include "events/name/builder.h"

/* Counts the event on each type of core that has it, or on each of its uncore's like units. */
enum resolution vendor_resolve(struct builder *builder, struct slice name,
                               const struct name_usage *usage);

/* The same, but not for EVENT:UMASK or EVENT_UMASK, which libpfm4 is asked about first. */
enum resolution vendor_resolve_as_listed(struct builder *builder, struct slice name,
                                         const struct name_usage *usage);

/* Refuses a name that only other CPUs' lists have. It is reported as not supported, and not as a
 * typing mistake. */
enum resolution vendor_explain_absence(struct builder *builder, struct slice name,
                                       const struct name_usage *usage);

/* If a part of a resolved event has errata, this sets the event's `doubt`. If the vendor says not
 * to use that part, it refuses the event. The event keeps its encodings either way. */
void vendor_judge_errata(struct builder *builder);

#endif
