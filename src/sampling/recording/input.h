/* Gives the entries of a file of either version. Those of version 2 have passed their checksum. */
#ifndef TARE_SAMPLING_RECORDING_INPUT_H
#define TARE_SAMPLING_RECORDING_INPUT_H

#include "sampling/format.h"
#include "sampling/recording/block.h"

enum input_result {
  INPUT_ENTRIES,
  INPUT_AFTER_DAMAGE, /* entries too, which start the next sound chunk */
  INPUT_CUT_SHORT,
  INPUT_DAMAGED /* up to the end */
};

/* The bytes that were passed over, as offsets in the file, and the chunks that they were of. */
struct skipped {
  uint64_t from, to;
  uint32_t first_chunk; /* 0 if no block came before */
  uint32_t next_chunk;  /* 0 if none follows */
};

enum { INPUT_STEP_BYTES = 1 << 18 };

struct file_input {
  int fd, error;
  uint32_t version;
  bool is_at_end;
  struct block block; /* the last that was given; its chunk is 0 before the first */
  struct skipped skipped;
  uint64_t offset; /* of `at` in the file */
  size_t at, end;
  unsigned char bytes[BLOCK_HEADER_BYTES + MAX_BLOCK_BYTES + INPUT_STEP_BYTES];
};

/* Reads the preamble. Call input_close() even if it fails. */
int input_open(struct file_input *input, const char *path);

/* Gives one or more whole entries, which last until the next call. After a failed read, which sets
 * `error`, the file seems to end. */
enum input_result input_next(struct file_input *input, struct cursor *entries);

/* The same, after entries that made no sense. `left` of their bytes had not been used. */
enum input_result input_skip_chunk(struct file_input *input, size_t left, struct cursor *entries);

int input_rewind(struct file_input *input);
void input_close(struct file_input *input);

#endif
