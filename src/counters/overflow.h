/* Overflow. An armed counter is one of the set's own, with a period and a ring behind its page.
 * The signal says only that something happened; the rings say to which event, where and how often.
 */
#ifndef TARE_COUNTERS_OVERFLOW_H
#define TARE_COUNTERS_OVERFLOW_H

#include <tare/overflow.h>

#include "counters/set.h"

/* Puts the periods into a set's events before they are opened. Returns 0 or fail(). */
int overflow_prepare(struct counter_set *set, const struct tare_overflow_options *options);

/* Arms the counters once the set is otherwise complete. Returns 0 or fail(). */
int overflow_arm(struct counter_set *set, const struct tare_overflow_options *options);

/* These are for a set whose `overflow` is not NULL. */
void overflow_restart_periods(const struct counter_set *set);
void overflow_forget_pauses(const struct counter_set *set);
void overflow_close(struct counter_set *set);

#endif
