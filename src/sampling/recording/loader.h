/* Turns a file's entries into records, a drain at a time. */
#ifndef TARE_SAMPLING_RECORDING_LOADER_H
#define TARE_SAMPLING_RECORDING_LOADER_H

#include "sampling/recording/heading.h"
#include "sampling/recording/held_drain.h"
#include "sampling/recording/missing_chunks.h"
#include "sampling/recording/part.h"

/* Zero it first. */
struct loader {
  struct cursor entries;      /* those of the block that are left */
  enum input_result obstacle; /* that the next drain must tell of; or INPUT_ENTRIES */
  int ending;
  bool is_skipped[ENTRY_ORIGIN]; /* by type */
  bool follows_damage;
  uint32_t first_chunk; /* of those that have been read without a break */
  /* The latest time of a record: so far, up to the last whole drain, and up to the one before. */
  uint64_t latest, latest_drained, settled;
  struct recent recent;
  struct heading heading;
  bool is_excerpt;
  struct run_part part;
  struct tare_sample_totals totals;
  struct missing_chunks missing_chunks;
  struct words words;
  struct file_input input;
};

/* Call loader_close() even if it fails. */
int loader_open(struct loader *loader, const char *path);

/* Fills an empty drain and sorts it. Damage is a drain of its own, with a note and a loss. Sets
 * `ending` once no more will come. */
int loader_load(struct loader *loader, struct held_drain *drain);

int loader_rewind(struct loader *loader);
void loader_close(struct loader *loader);

#endif
