#ifndef TARE_COUNTERS_OPEN_H
#define TARE_COUNTERS_OPEN_H

#include <tare/overflow.h>

#include "counters/set.h"

/* As tare_open(), with options that are whole and take nothing from the environment. `overflow`
 * may be NULL. On failure `*handle` stays as it was. */
int set_open(struct tare_set **handle, const char *events, const struct tare_options *options,
             const struct tare_overflow_options *overflow);

/* As tare_open(), and the list gains the counts that its ratios need; see events/reduction.h. */
int set_open_with_operands(struct tare_set **handle, const char *events,
                           const struct tare_options *given);

#endif
