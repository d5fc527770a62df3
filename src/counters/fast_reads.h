/* The fast reads of sets that the inline read cannot serve: those with formulas, missing events,
 * software events, or events that take turns. The gate of such a set says GATE_FORMED. */
#ifndef TARE_COUNTERS_FAST_READS_H
#define TARE_COUNTERS_FAST_READS_H

#include "counters/form.h"
#include "counters/set.h"

/* The cheapest read for the set's present loan. */
tare_reader *fast_reader_for(const struct counter_set *set, bool has_mixed_slots);

/* These give the values for the slots' counts, and return enum tare_result. The second is for a
 * loan that is scaled, and needs the tick at which they were read. */
ALWAYS_INLINE int values_of_exact_counts(const struct counter_set *set, const int64_t *counts,
                                         int64_t *values) {
  return LIKELY(form_apply_terms(&set->form, counts, values)) ? set->form.result
                                                              : form_run(set, counts, NULL, values);
}

int values_of_scaled_counts(const struct counter_set *set, uint64_t tick, const int64_t *counts,
                            int64_t *values);

#endif
