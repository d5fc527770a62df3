/* Regions' names. A 64-bit hash stands for a name: among a million, two share one in about one run
 * in 40 million. */
#ifndef TARE_REGIONS_NAMES_H
#define TARE_REGIONS_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "regions/table.h"

/* Bytewise, so that its cost depends on the length alone. */
static inline uint64_t name_hash_by(uint64_t multiplier, const char *name, size_t *length) {
  const unsigned char *next = (const unsigned char *)name;
  uint64_t hash = multiplier;
  for (uint64_t byte = *next; byte; byte = *++next) hash = hash * multiplier + byte;
  *length = (size_t)((const char *)next - name);
  return hash;
}

static inline uint64_t name_hash(const char *name, size_t *length) {
  return name_hash_by(TABLE_MULTIPLIER, name, length);
}

/* Whether one looks like a slip of the finger for the other. */
bool names_are_alike(const char *a, const char *b);

#endif
