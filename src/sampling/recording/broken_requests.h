/* Keeps a request from being paired across chunks that are damaged or were not kept. */
#ifndef TARE_SAMPLING_RECORDING_BROKEN_REQUESTS_H
#define TARE_SAMPLING_RECORDING_BROKEN_REQUESTS_H

#include "sampling/recording/missing_chunks.h"
#include "sampling/recording/thread_table.h"

struct broken_requests {
  struct missing_chunks missing_chunks; /* before the marks that are being judged */
  size_t tidy_at;
  struct thread_table threads; /* that have marked since chunks were first missing */
};

/* Bits of the next one's result. */
enum { MARK_FOLLOWS_DAMAGE = 1, MARK_HAS_NO_BEGIN = 2 };

/* Call it with each mark once something is absent. With MARK_FOLLOWS_DAMAGE it fills in `dropped`,
 * which must come before the mark. Negative if memory ran out. */
int broken_requests_check(struct broken_requests *broken_requests, const struct tare_record *mark,
                          struct tare_gap *dropped);

void broken_requests_reset(struct broken_requests *broken_requests);

#endif
