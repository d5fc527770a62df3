#include "regions/seal.h"

#include <pthread.h>

#include "regions/format.h"

#define REVERSED_POLYNOMIAL UINT32_C(0xedb88320)

/* A report over many ranks spends most of its time here, so a step takes several bytes. */
enum { STEP = 16 };

/* tables[n][byte] is the CRC of that byte followed by n zeros. */
static uint32_t tables[STEP][256];

static void fill_tables(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? REVERSED_POLYNOMIAL : 0);
    tables[0][byte] = crc;
  }
  for (int n = 1; n < STEP; n++)
    for (int byte = 0; byte < 256; byte++)
      tables[n][byte] = tables[0][tables[n - 1][byte] & 0xff] ^ tables[n - 1][byte] >> 8;
}

uint64_t seal_with(uint64_t seal, const void *more, size_t size) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, fill_tables);
  const unsigned char *bytes = more;
  uint32_t crc = ~(uint32_t)seal;
  for (; size >= STEP; size -= STEP, bytes += STEP) {
    uint32_t next = 0;
#pragma GCC unroll 16
    for (int i = STEP - 1; i >= 0; i--)
      next ^= tables[STEP - 1 - i][(bytes[i] ^ (i < 4 ? crc >> 8 * i : 0)) & 0xff];
    crc = next;
  }
  for (size_t i = 0; i < size; i++) crc = tables[0][(crc ^ bytes[i]) & 0xff] ^ crc >> 8;
  return (uint64_t)crc << 32 | (uint32_t)~crc;
}

uint64_t seal_of(const void *file, size_t used) {
  size_t before = offsetof(struct file_header, seal), after = before + sizeof(uint64_t);
  return seal_with(seal_with(0, file, before), (const char *)file + after, used - after);
}
