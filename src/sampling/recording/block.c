#include "sampling/recording/block.h"

#include <string.h>

#include "sampling/format.h"

enum { STARTS_CHUNK = 1, ENDS_CHUNK = 2 };
enum {
  AT_FLAGS = 3,
  AT_LENGTH = 4,
  AT_POSITION = 8,
  AT_CHUNK = 16,
  AT_RECORDING = 20,
  AT_CHECKSUM = 24,
  AT_HEADER_CHECKSUM = 32
};

/* Both factors are odd, so each step is one-to-one in the sum and in the word. They are the
 * fractions of the square roots of 3 and 5. */
static uint64_t mix(uint64_t sum, uint64_t word) {
  sum += word * UINT64_C(0xbb67ae8584caa73b);
  return (sum << 29 | sum >> 35) * UINT64_C(0x3c6ef372fe94f82b);
}

uint64_t block_checksum(const unsigned char *bytes, size_t length) {
  uint64_t sum = length + 1;
  size_t words = length / 8;
#pragma GCC unroll 8
  for (size_t i = 0; i < words; i++) sum = mix(sum, take_64(bytes + 8 * i));
  unsigned char rest[8] = {0};
  memcpy(rest, bytes + 8 * words, length % 8);
  return mix(sum, take_64(rest));
}

void block_put_header(unsigned char *header, const struct block *block) {
  memcpy(header, BLOCK_TAG, BLOCK_TAG_BYTES);
  header[AT_FLAGS] =
      (block->starts_chunk ? STARTS_CHUNK : 0) | (block->ends_chunk ? ENDS_CHUNK : 0);
  put_32(header + AT_LENGTH, block->length);
  put_64(header + AT_POSITION, block->position);
  put_32(header + AT_CHUNK, block->chunk);
  put_32(header + AT_RECORDING, block->recording);
  put_64(header + AT_CHECKSUM, block->checksum);
  put_64(header + AT_HEADER_CHECKSUM, block_checksum(header, AT_HEADER_CHECKSUM));
}

size_t block_seal(unsigned char *start, struct block *block, const unsigned char *end) {
  size_t size = (size_t)(end - start);
  block->length = (uint32_t)(size - BLOCK_HEADER_BYTES);
  block->checksum = block_checksum(start + BLOCK_HEADER_BYTES, block->length);
  block_put_header(start, block);
  block->position += size;
  block->starts_chunk = block->ends_chunk = false;
  return size;
}

bool block_take_header(const unsigned char *header, struct block *block) {
  *block = (struct block){.starts_chunk = header[AT_FLAGS] & STARTS_CHUNK,
                          .ends_chunk = header[AT_FLAGS] & ENDS_CHUNK,
                          .length = take_32(header + AT_LENGTH),
                          .position = take_64(header + AT_POSITION),
                          .chunk = take_32(header + AT_CHUNK),
                          .recording = take_32(header + AT_RECORDING),
                          .checksum = take_64(header + AT_CHECKSUM)};
  return memcmp(header, BLOCK_TAG, BLOCK_TAG_BYTES) == 0 && block->length <= MAX_BLOCK_BYTES &&
         block->chunk > 0 &&
         take_64(header + AT_HEADER_CHECKSUM) == block_checksum(header, AT_HEADER_CHECKSUM);
}
