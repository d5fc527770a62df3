/* Regions' names. A 64-bit hash stands for a name: among a million, two share one in about one run
 * in 40 million. */
#ifndef TARE_REGIONS_NAMES_H
#define TARE_REGIONS_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytewise, so that its cost depends on the length alone. */
static inline uint64_t name_hash(const char *name, size_t *length) {
  uint64_t hash = UINT64_C(0x2545f4914f6cdd1d);
  const unsigned char *byte = (const unsigned char *)name;
  for (; *byte; byte++) hash = (hash ^ *byte) * UINT64_C(0xd6e8feb86659fd93);
  *length = (size_t)((const char *)byte - name);
  return hash;
}

/* Whether one looks like a slip of the finger for the other. */
bool names_are_alike(const char *a, const char *b);

#endif
