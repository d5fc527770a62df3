/* Suggestions for a mistyped name. */
#ifndef TARE_EVENTS_NEAREST_H
#define TARE_EVENTS_NEAREST_H

#include "events/names.h"

enum { MAX_NEAREST = 3 };

/* Gives the closest first, and returns their number. They last as long as `names`. */
size_t nearest_names(struct names *names, struct slice typed, const char *nearest[MAX_NEAREST]);

#endif
