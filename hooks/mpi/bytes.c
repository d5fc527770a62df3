#include "mpi/bytes.h"

#include <stdlib.h>

#include "mpi/neighbours.h"

uint64_t ask_bytes_to_each(enum question ranks, word comm, struct buffer_part block) {
  return bytes_of((struct buffer_part){rank_count(ranks, comm) * block.count, block.type});
}

uint64_t ask_bytes_scattered(word root, word comm, struct buffer_part block) {
  return is_root(root, comm) ? ask_bytes_to_each(PEERS, comm, block) : 0;
}

static int64_t count_at(struct buffer_parts blocks, int index) {
  return blocks.is_wide ? ((const int64_t *)blocks.counts)[index]
                        : ((const int *)blocks.counts)[index];
}

uint64_t bytes_of_nth(struct buffer_parts blocks, int index) {
  word type = blocks.has_types ? handle_at(blocks.type, index) : blocks.type;
  return bytes_of((struct buffer_part){count_at(blocks, index), type});
}

uint64_t bytes_of_first(struct buffer_parts blocks, int count) {
  uint64_t sum = 0;
  for (int i = 0; i < count; i++)
    sum += blocks.has_types ? bytes_of_nth(blocks, i) : (uint64_t)count_at(blocks, i);
  return blocks.has_types ? sum : bytes_of((struct buffer_part){(int64_t)sum, blocks.type});
}

uint64_t bytes_to_neighbours(struct buffer_parts blocks, word comm) {
  struct neighbours neighbours = neighbours_in(comm);
  uint64_t bytes = 0;
  for (int place = 0; place < neighbours.places; place++)
    if (has_rank(neighbours, place)) bytes += bytes_of_nth(blocks, place);
  free(neighbours.ranks);
  return bytes;
}
