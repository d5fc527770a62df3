/* Turns the kernel's records into tare's. */
#ifndef TARE_SAMPLING_DECODE_H
#define TARE_SAMPLING_DECODE_H

#include <linux/perf_event.h>

#include "sampling/file_identity.h"
#include "sampling/format.h"

/* What is known of the event that wrote a record. */
struct record_layout {
  uint32_t sample_kind; /* enum tare_record_type */
  uint32_t stream;
  uint32_t read_words;  /* that PERF_SAMPLE_READ gives */
  uint32_t most_frames; /* in a chain, at which the kernel stops */
  uint64_t fields, user_registers, interrupt_registers, period;
  uint64_t flags; /* enum tare_sample_flag */
};

struct decoded {
  union any_record as;
  uint64_t inode; /* of a mapping that came without a build id */
  char build_id[BUILD_ID_TEXT_SIZE];
  uint64_t chain[MAX_WORDS];
  uint64_t chain_start; /* the kernel's first entry */
  uint64_t user_registers[64];
};

/* The id of the event that wrote a record. */
uint64_t decode_event_id(const struct perf_event_header *raw);

/* False for a record that is of no use or does not hold what it should. The result may point into
 * `raw`. Its time is the kernel's, and it has no CPU. */
bool decode_record(const struct perf_event_header *raw, const struct record_layout *layout,
                   struct decoded *out);

#endif
