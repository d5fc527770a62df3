#include "mpi/bytes.h"

static int64_t count_at(struct blocks blocks, int index) {
  return blocks.is_wide ? ((const int64_t *)blocks.counts)[index]
                        : ((const int *)blocks.counts)[index];
}

uint64_t bytes_of_nth(struct blocks blocks, int index) {
  word type = blocks.has_types ? handle_at(blocks.type, index) : blocks.type;
  return bytes_of((struct block){count_at(blocks, index), type});
}

uint64_t bytes_of_first(struct blocks blocks, int count) {
  uint64_t sum = 0;
  for (int i = 0; i < count; i++)
    sum += blocks.has_types ? bytes_of_nth(blocks, i) : (uint64_t)count_at(blocks, i);
  return blocks.has_types ? sum : bytes_of((struct block){(int64_t)sum, blocks.type});
}

struct neighbours {
  int places;
  bool is_grid;
};

static struct neighbours neighbours_in(word comm) {
  int kind = answer(ask.topo_test, comm), in, out = 0, is_weighted;
  if (kind == mpi.cart) return (struct neighbours){2 * answer(ask.cartdim_get, comm), true};
  if (kind == mpi.graph) ask.graph_neighbors_count(comm, own_rank(comm), &out);
  if (kind == mpi.dist_graph) ask.dist_graph_neighbors_count(comm, &in, &out, &is_weighted);
  return (struct neighbours){out, false};
}

/* A grid has two places for each dimension: the rank before, and then the rank after. */
static bool has_rank(word comm, struct neighbours neighbours, int place) {
  int ranks[2];
  return !neighbours.is_grid || (ask.cart_shift(comm, place / 2, 1, &ranks[0], &ranks[1]) == 0 &&
                                 ranks[place % 2] != mpi.proc_null);
}

int neighbour_count(word comm) {
  struct neighbours neighbours = neighbours_in(comm);
  int count = 0;
  for (int place = 0; place < neighbours.places; place++)
    count += has_rank(comm, neighbours, place);
  return count;
}

uint64_t bytes_to_neighbours(struct blocks blocks, word comm) {
  struct neighbours neighbours = neighbours_in(comm);
  uint64_t bytes = 0;
  for (int place = 0; place < neighbours.places; place++)
    if (has_rank(comm, neighbours, place)) bytes += bytes_of_nth(blocks, place);
  return bytes;
}
