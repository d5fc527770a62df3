/* Events that are given by numbers: perf's mem:ADDRESS/LENGTH:ACCESS and TYPE:CONFIG. */
#ifndef TARE_EVENTS_NUMBERED_H
#define TARE_EVENTS_NUMBERED_H

#include "events/name/builder.h"

enum resolution numbered_resolve(struct builder *builder, struct slice name,
                                 const struct name_usage *usage);

/* The slash that opens an event's terms, or NULL. The one before a breakpoint's length does not. */
const char *slash_of_terms(struct slice text);

#endif
