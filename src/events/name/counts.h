/* Adds the count of a kernel event to an event's program. */
#ifndef TARE_EVENTS_COUNTS_H
#define TARE_EVENTS_COUNTS_H

#include "events/name/builder.h"

/* Pushes an encoding's count, and adds it to the one before if `*parts` is not zero. */
enum resolution add_count(struct builder *builder, const struct name_usage *usage,
                          struct encoding encoding, unsigned *parts);

/* The same for a generic, software or raw event, on each core type that it needs. */
enum resolution add_generic(struct builder *builder, const struct name_usage *usage,
                            const struct perf_event_attr *attr);

/* A generic or raw event as one type of core takes it. */
struct encoding generic_on(struct names *names, struct pmu *core,
                           const struct perf_event_attr *attr);

/* Refuses a common event that an Arm core lacks. The kernel would open it, and count zero. */
enum resolution check_implemented(struct builder *builder, const struct encoding *encoding);

#endif
