/* What is left of a process's mappings, after later ones have replaced parts of earlier ones. */
#ifndef TARE_SAMPLING_RECORDING_ADDRESS_SPACE_H
#define TARE_SAMPLING_RECORDING_ADDRESS_SPACE_H

#include "sampling/recording/kept_record.h"

struct mapped_part {
  uint64_t start, end;
  struct kept_record *mapping;
};

struct address_space {
  struct mapped_part *parts; /* by address */
  size_t count, capacity;
};

/* `*total` follows the bytes that are allocated. The first two are false if memory ran out. */
bool address_space_map(struct address_space *space, struct kept_record *mapping, size_t *total);
bool address_space_copy(struct address_space *empty, const struct address_space *from,
                        size_t *total);
void address_space_clear(struct address_space *space, size_t *total);

/* A mapping of that part alone. */
struct tare_mapping mapped_part_describe(const struct mapped_part *part);

#endif
