/* Goes through every name that there is, without encoding any. */
#ifndef TARE_EVENTS_LISTING_H
#define TARE_EVENTS_LISTING_H

#include "events/name/name_visitor.h"
#include "events/names.h"

/* `kinds` holds bits of enum tare_kind, and the names come in their order. */
void names_list(struct names *names, uint64_t kinds, const struct name_visitor *visitor);

/* What a preset file says about a name, or "". */
const char *names_description(struct names *names, struct slice name);

#endif
