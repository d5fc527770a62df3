/* A running set's counts at the very start or end of a call. Only for the counted thread.
 *
 * A snapshot does more work after a context switch, so what it adds to a count varies. A glimpse
 * takes the same instructions for as long as the groups' modes stay the same. It changes nothing,
 * and so needs no lock, but it may have to leave counts out. */
#ifndef TARE_COUNTERS_GLIMPSE_H
#define TARE_COUNTERS_GLIMPSE_H

#include "counters/set.h"

struct glimpse {
  int64_t *from_pages; /* as hardware_glimpse() gives them */
  uint64_t *words;     /* the rest, laid out as a snapshot. Only groups read by read() have times */
};

/* Each reads the hardware counters nearest to the program's own code. */
void glimpse_arriving(const struct set *set, const struct glimpse *glimpse);
void glimpse_departing(const struct set *set, const struct glimpse *glimpse);

/* Gives a counter's count, if the glimpse has it. */
bool glimpse_count(const struct set *set, const struct glimpse *glimpse, unsigned counter,
                   uint64_t *count);

/* Whether the counter was counting at the glimpse. `later` is a snapshot, or a glimpse's words. */
bool glimpse_saw_counting(const struct set *set, const struct glimpse *glimpse, unsigned counter,
                          const uint64_t *later);

#endif
