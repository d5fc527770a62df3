/* The latest chunks of a recording, in memory.
 *
 * CPU time and costs are known only where a span ends, so that is where a chunk should end too. */
#ifndef TARE_SAMPLING_RECORDING_WINDOW_H
#define TARE_SAMPLING_RECORDING_WINDOW_H

#include <stdatomic.h>

#include "sampling/recording/block.h"
#include "sampling/recording/part.h"

/* Only the newest changes. Excerpts share the others, and may release them from another thread. */
struct held_chunk {
  atomic_size_t references;
  struct held_chunk *next; /* only for the window */
  struct run_part part;    /* of an excerpt that begins here */
  unsigned char *bytes;    /* whole blocks */
  size_t length, capacity;
};

struct window {
  uint64_t most_ns, most_bytes;
  struct held_chunk *oldest, *newest;
  size_t chunks, bytes;
  struct run_part next_part;        /* as of the last span's end */
  struct tare_sample_totals totals; /* as of the last drain */
  uint64_t span_end, unix_offset;
  bool drain_has_span, has_uncounted_span;
};

/* NULL if memory ran out. The times are the origin's. */
struct window *window_make(uint64_t most_ns, uint64_t most_bytes, uint64_t start_time,
                           uint64_t start_unix_ns);

/* These two are false if memory ran out. */
bool window_start_chunk(struct window *window);
bool window_append(struct window *window, const unsigned char *bytes, size_t length);

void window_see_span(struct window *window, const struct tare_span *span);

/* Returns whether the chunk ends with this drain. `bytes` is its size, and `fresh_bytes` the part
 * that repeats nothing from earlier chunks. `is_full` says that it has reached the size at which
 * any chunk ends. */
bool window_end_drain(struct window *window, const struct tare_sample_totals *totals, bool is_full,
                      uint64_t bytes, uint64_t fresh_bytes);

/* Forgets the chunks that are past the limits, though never the newest. */
void window_trim(struct window *window);

/* NULL is allowed. */
void window_free(struct window *window);

/* NULL if memory ran out. */
struct held_chunk *held_chunk_copy(const struct held_chunk *chunk);
void held_chunk_release(struct held_chunk *chunk);

#endif
