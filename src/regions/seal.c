#include "regions/seal.h"

#include "regions/format.h"

#define REVERSED_POLYNOMIAL UINT32_C(0xedb88320)

uint64_t seal_with(uint64_t seal, const void *more, size_t size) {
  uint32_t table[256];
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? REVERSED_POLYNOMIAL : 0);
    table[byte] = crc;
  }
  const unsigned char *bytes = more;
  uint32_t crc = ~(uint32_t)seal;
  for (size_t i = 0; i < size; i++) crc = table[(crc ^ bytes[i]) & 0xff] ^ crc >> 8;
  return (uint64_t)crc << 32 | (uint32_t)~crc;
}

uint64_t seal_of(const void *file, size_t used) {
  size_t before = offsetof(struct file_header, seal), after = before + sizeof(uint64_t);
  return seal_with(seal_with(0, file, before), (const char *)file + after, used - after);
}
