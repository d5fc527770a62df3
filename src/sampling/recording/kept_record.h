/* A copy of a record and its texts, which all that refer to it share. */
#ifndef TARE_SAMPLING_RECORDING_KEPT_RECORD_H
#define TARE_SAMPLING_RECORDING_KEPT_RECORD_H

#include "sampling/format.h"

struct kept_record {
  size_t references, bytes;
  uint64_t arrival;
  union any_record as;
  char texts[];
};

/* For a mapping, a task, periods or a note. NULL if memory ran out. `*total` follows the bytes that
 * are allocated. */
struct kept_record *kept_record_make(const union any_record *record, size_t *total);

/* These two allow NULL. */
static inline struct kept_record *kept_record_share(struct kept_record *kept) {
  if (kept) kept->references++;
  return kept;
}

void kept_record_release(struct kept_record *kept, size_t *total);

#endif
