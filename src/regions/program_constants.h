/* The program's read-only memory. A name there never changes, so its address can stand for it.
 * Libraries do not count, as one may be unloaded and its addresses used again. */
#ifndef TARE_REGIONS_PROGRAM_CONSTANTS_H
#define TARE_REGIONS_PROGRAM_CONSTANTS_H

#include <stdbool.h>
#include <stdint.h>

struct extent {
  uintptr_t start, size;
};

static inline bool extent_has(struct extent extent, const void *address) {
  return (uintptr_t)address - extent.start < extent.size;
}

/* Empty if the headers do not say where they are. Takes no lock, so a forked child may call it. */
struct extent constants_of_program(void);

#endif
