/* The notes that a reader gives about chunks that are damaged or were not kept. */
#ifndef TARE_SAMPLING_RECORDING_MISSING_CHUNKS_H
#define TARE_SAMPLING_RECORDING_MISSING_CHUNKS_H

#include "sampling/recording/input.h"

enum { MISSING_NOTE_SIZE = 400 };

struct missing_chunks {
  bool has_any;
  uint32_t damages;
  uint64_t first_since, until; /* of the first damage, and of the latest */
};

/* Counts damage that took the records from `since` to `until`, and words a note on it. `start` is
 * when the recording began. */
void missing_chunks_add_damage(struct missing_chunks *missing_chunks, const struct skipped *skipped,
                               uint64_t start, uint64_t since, uint64_t until,
                               char note[MISSING_NOTE_SIZE]);

/* The note of a file that starts with a later chunk, at `time`. */
void missing_chunks_describe_start(uint32_t chunk, uint64_t start, uint64_t time,
                                   char note[MISSING_NOTE_SIZE]);

#endif
