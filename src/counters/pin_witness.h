/* Tells when a thread's inherited copy of a pinned group has found no counters.
 *
 * The kernel stops that copy's clock along with its counts, and the sum reads as exact. A software
 * event that is inherited beside it keeps the true time. */
#ifndef TARE_COUNTERS_PIN_WITNESS_H
#define TARE_COUNTERS_PIN_WITNESS_H

#include "counters/set.h"

/* Does nothing unless the set has such a group. Returns 0 or fail(). groups_close() undoes it. */
int pin_witness_open(struct set *set, const struct targets *targets);

/* For a set that has just been enabled, which gives every copy another try. */
void pin_witness_begin(struct set *set);

/* Makes each group that has fallen behind since then read as evicted. */
void pin_witness_look(struct set *set);

#endif
