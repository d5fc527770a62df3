/* To learn whether new events fit, libtare may put them ahead of the thread's running set for some
 * microseconds. Only the library runs then, so that time does not make the set's values suspect. */
#ifndef TARE_PAPI_JOSTLING_H
#define TARE_PAPI_JOSTLING_H

#include "sets.h"

/* Around whatever opens counters. The second takes what the first returns. Pairs may nest. */
bool jostling_begin(void);
void jostling_end(bool was_explained);

/* Whether the set has had its counters all the time since its last reset, but for jostling. */
bool jostling_explains_loss(const struct set *set);

/* For a set that was just reset. */
void jostling_forget(struct set *set);

#endif
