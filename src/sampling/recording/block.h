/* A chunk is a run of blocks. A block is one write: a header with checksums, then whole entries. */
#ifndef TARE_SAMPLING_RECORDING_BLOCK_H
#define TARE_SAMPLING_RECORDING_BLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BLOCK_TAG "\xf7TB"

enum { BLOCK_TAG_BYTES = 3, BLOCK_HEADER_BYTES = 40, MAX_BLOCK_BYTES = 1 << 19 };

/* A block ends with the first entry that takes it past this. */
enum { USUAL_BLOCK_BYTES = 65536 };

struct block {
  bool starts_chunk, ends_chunk;
  uint32_t length;    /* of the entries */
  uint64_t position;  /* of the header, in the file as it was written */
  uint32_t chunk;     /* from 1 */
  uint32_t recording; /* the same in all blocks of one recording */
  uint64_t checksum;  /* of the entries */
};

/* Changes for certain if only one of the 8-byte words does. */
uint64_t block_checksum(const unsigned char *bytes, size_t length);

void block_put_header(unsigned char *header, const struct block *block);

/* Fills in the header at `start`, for the entries from there to `end`, and gives the size of both.
 * `block` becomes the next one of its chunk. */
size_t block_seal(unsigned char *start, struct block *block, const unsigned char *end);

/* False if these bytes are no sound header. */
bool block_take_header(const unsigned char *header, struct block *block);

#endif
