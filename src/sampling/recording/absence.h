/* What a reader says about chunks that are damaged or were not kept. */
#ifndef TARE_SAMPLING_RECORDING_ABSENCE_H
#define TARE_SAMPLING_RECORDING_ABSENCE_H

#include "sampling/recording/input.h"

enum { ABSENCE_NOTE_SIZE = 400 };

struct absence {
  bool has_any;
  uint32_t damages;
  uint64_t first_since, until; /* of the first damage, and of the latest */
};

/* Counts damage that took the records from `since` to `until`, and words a note on it. `start` is
 * when the recording began. */
void absence_add_damage(struct absence *absence, const struct skipped *skipped, uint64_t start,
                        uint64_t since, uint64_t until, char note[ABSENCE_NOTE_SIZE]);

/* The note of a file that starts with a later chunk, at `time`. */
void absence_describe_start(uint32_t chunk, uint64_t start, uint64_t time,
                            char note[ABSENCE_NOTE_SIZE]);

#endif
