/* Read-only memory that lasts as long as the process: a name there can be known by its address.
 * That is the program's, and its libraries' unless dlopen() loaded them. Those may be unloaded,
 * and their addresses used again. */
#ifndef TARE_REGIONS_CONSTANTS_H
#define TARE_REGIONS_CONSTANTS_H

#include <stdbool.h>
#include <stdint.h>

struct extent {
  uintptr_t start, size;
};

static inline bool extent_has(struct extent extent, const void *address) {
  return (uintptr_t)address - extent.start < extent.size;
}

/* Runs when the library is loaded. Call it before the others, for marks that come even earlier. */
void constants_find(void);

struct extent constants_of_program(void);

/* Searches, so its cost varies. */
bool constants_have(const void *address);

#endif
