#ifndef TARE_EVENTS_QUERY_H
#define TARE_EVENTS_QUERY_H

#include <tare/events.h>

#include "events/names.h"

/* Copies a caller's query, which may be NULL, and opens the names that it asks about. Returns 0 or
 * fail(). Close the names either way. */
int query_open(struct tare_query *query, const struct tare_query *given, struct names **names);

#endif
