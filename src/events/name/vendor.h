/* The names in the vendors' lists. */
#ifndef TARE_EVENTS_VENDOR_H
#define TARE_EVENTS_VENDOR_H

#include "events/name/builder.h"

/* Counts the event on each type of core that has it, or on each of its uncore's like units. */
enum resolution vendor_resolve(struct builder *builder, struct span name,
                               const struct name_usage *usage);

/* The same, but not for EVENT:UMASK or EVENT_UMASK, which libpfm4 is asked about first. */
enum resolution vendor_resolve_as_listed(struct builder *builder, struct span name,
                                         const struct name_usage *usage);

/* Refuses a name that only other CPUs' lists have as not supported, since it is no slip. */
enum resolution vendor_explain_absence(struct builder *builder, struct span name,
                                       const struct name_usage *usage);

/* Gives a resolved event a doubt if a part of it has errata, or refuses it if the vendor says not
 * to use that part. It keeps its encodings. */
void vendor_judge_errata(struct builder *builder);

#endif
