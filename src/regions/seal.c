#include "regions/seal.h"

#include "regions/format.h"

#define REVERSED_POLYNOMIAL UINT32_C(0xedb88320)

static uint32_t add_bytes(uint32_t crc, const uint32_t *table, const char *next, const char *end) {
  for (; next < end; next++) crc = table[(crc ^ (unsigned char)*next) & 0xff] ^ crc >> 8;
  return crc;
}

uint64_t seal_of(const char *file, size_t used) {
  uint32_t table[256];
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? REVERSED_POLYNOMIAL : 0);
    table[byte] = crc;
  }
  const char *seal = file + offsetof(struct file_header, seal);
  uint32_t crc = add_bytes(UINT32_MAX, table, file, seal);
  crc = add_bytes(crc, table, seal + sizeof(uint64_t), file + used);
  return (uint64_t)crc << 32 | (uint32_t)~crc;
}
