/* A name taken apart, and whether two names count the same. Nothing is encoded, so this works for
 * names that only another machine knows. */
#ifndef TARE_EVENTS_SPELLING_H
#define TARE_EVENTS_SPELLING_H

#include "events/name/builder.h"
#include "events/tables/presets.h"

struct spelling {
  struct slice base;
  struct slice modifiers; /* each after a colon, or empty */
  int core_type;          /* as in cpu_atom/NAME/, or ALL_CORE_TYPES */
};

#define NO_OUTER_SPELLING ((struct spelling){SLICE(""), SLICE(""), ALL_CORE_TYPES})

/* `outer` is the name in whose formula the text stands. */
struct spelling spelling_of(struct names *names, struct slice text, struct spelling outer);

/* As a list would have it. NULL for terms that are limited to one type of core twice over. */
const char *spelling_print(struct names *names, struct spelling spelling);

/* What the preset files say, if that is the same for each type of core in question. Or NULL. */
const struct definition *spelling_definition(struct names *names, struct spelling spelling);

/* One spelling for all of a name's aliases: that of PAPI_TOT_CYC and of cpu-cycles is cycles. */
struct spelling spelling_settle(struct names *names, struct spelling spelling);

/* For settled spellings. */
bool spellings_count_alike(struct spelling a, struct spelling b);

#endif
