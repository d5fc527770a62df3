/* Reads a running set's counts at the very start or end of a call. Only the counted thread may.
 *
 * A snapshot does more work after a context switch, so what it adds to a count varies. A boundary
 * read always takes the same instructions, as long as the groups' modes stay the same. It changes
 * nothing, so it needs no lock. The price is that some counts may be missing from it. */
#ifndef TARE_COUNTERS_BOUNDARY_READ_H
#define TARE_COUNTERS_BOUNDARY_READ_H

#include "counters/set.h"

struct boundary_read {
  int64_t *from_pages; /* as hardware_boundary_read() gives them */
  uint64_t *words;     /* the rest, laid out as a snapshot. Only groups read by read() have times */
};

/* For the start of a call and for its end. The first reads the hardware counters first, and the
 * second reads them last, so that they count little of the call. */
void boundary_read_arriving(const struct counter_set *set,
                            const struct boundary_read *boundary_read);
void boundary_read_departing(const struct counter_set *set,
                             const struct boundary_read *boundary_read);

/* Gives a counter's count, if the boundary read has it. */
bool boundary_read_count(const struct counter_set *set, const struct boundary_read *boundary_read,
                         unsigned counter, uint64_t *count);

/* Whether the counter was counting at the boundary read. `later` is a snapshot, or a boundary
 * read's words. */
bool boundary_read_saw_counting(const struct counter_set *set,
                                const struct boundary_read *boundary_read, unsigned counter,
                                const uint64_t *later);

#endif
