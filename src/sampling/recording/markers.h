/* Keeps a request from being paired across chunks that are damaged or were not kept. */
#ifndef TARE_SAMPLING_RECORDING_MARKERS_H
#define TARE_SAMPLING_RECORDING_MARKERS_H

#include "sampling/recording/absence.h"
#include "sampling/recording/thread_table.h"

struct markers {
  struct absence absence; /* before the marks that are being judged */
  size_t tidy_at;
  struct thread_table threads; /* that have marked since the first absence */
};

/* Bits of the next one's result. */
enum { MARK_FOLLOWS_DAMAGE = 1, MARK_HAS_NO_BEGIN = 2 };

/* Call it with each mark once something is absent. With MARK_FOLLOWS_DAMAGE it fills in `dropped`,
 * which must come before the mark. Negative if memory ran out. */
int markers_judge(struct markers *markers, const struct tare_record *mark,
                  struct tare_gap *dropped);

void markers_reset(struct markers *markers);

#endif
