/* FNV-1a, for telling apart texts that nobody chose so as to collide. */
#ifndef TARE_SUPPORT_HASH_H
#define TARE_SUPPORT_HASH_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t hash_bytes(const void *bytes, size_t count) {
  uint64_t hash = UINT64_C(14695981039346656037);
  for (size_t i = 0; i < count; i++)
    hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(1099511628211);
  return hash;
}

#endif
