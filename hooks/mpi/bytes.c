#include "mpi/bytes.h"

#include <stdlib.h>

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

/* The places of a send buffer. `ranks` is to be freed, and is NULL if none can be MPI_PROC_NULL. */
struct neighbours {
  int places;
  int *ranks;
};

/* A grid has two places for each dimension: the rank before, and then the rank after. */
static struct neighbours neighbours_in_grid(word comm) {
  int places = 2 * answer(ask.cartdim_get, comm), *ranks = calloc((size_t)places + 1, sizeof(int));
  if (!ranks) return (struct neighbours){0};
  for (int i = 0; i < places; i += 2) ask.cart_shift(comm, i / 2, 1, &ranks[i], &ranks[i + 1]);
  return (struct neighbours){places, ranks};
}

static struct neighbours neighbours_in_distributed_graph(word comm) {
  int in = 0, out = 0, is_weighted;
  ask.dist_graph_neighbors_count(comm, &in, &out, &is_weighted);
  int *ranks = calloc(2 * ((size_t)in + (size_t)out) + 1, sizeof(int));
  if (!ranks) return (struct neighbours){0};
  int *weights = ranks + out, *sources = weights + out;
  ask.dist_graph_neighbors(comm, in, sources, sources + in, out, ranks, weights);
  return (struct neighbours){out, ranks};
}

static struct neighbours neighbours_in(word comm) {
  int kind = answer(ask.topo_test, comm), places = 0;
  if (kind == mpi.cart) return neighbours_in_grid(comm);
  if (kind == mpi.dist_graph) return neighbours_in_distributed_graph(comm);
  if (kind == mpi.graph) ask.graph_neighbors_count(comm, own_rank(comm), &places);
  return (struct neighbours){places, NULL};
}

static bool has_rank(struct neighbours neighbours, int place) {
  return !neighbours.ranks || neighbours.ranks[place] != mpi.proc_null;
}

int neighbour_count(word comm) {
  struct neighbours neighbours = neighbours_in(comm);
  int count = 0;
  for (int place = 0; place < neighbours.places; place++) count += has_rank(neighbours, place);
  free(neighbours.ranks);
  return count;
}

uint64_t bytes_to_neighbours(struct blocks blocks, word comm) {
  struct neighbours neighbours = neighbours_in(comm);
  uint64_t bytes = 0;
  for (int place = 0; place < neighbours.places; place++)
    if (has_rank(neighbours, place)) bytes += bytes_of_nth(blocks, place);
  free(neighbours.ranks);
  return bytes;
}
