#include "mpi/neighbours.h"

#include <stdlib.h>

/* A grid has two places for each dimension: the rank before, and then the rank after. */
static struct neighbours neighbours_in_grid(word comm) {
  int places = 2 * ask_number(ask.cartdim_get, comm),
      *ranks = calloc((size_t)places + 1, sizeof(int));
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

struct neighbours neighbours_in(word comm) {
  int kind = ask_number(ask.topo_test, comm), places = 0;
  if (kind == mpi.cart) return neighbours_in_grid(comm);
  if (kind == mpi.dist_graph) return neighbours_in_distributed_graph(comm);
  if (kind == mpi.graph) ask.graph_neighbors_count(comm, ask_number(ask.comm_rank, comm), &places);
  return (struct neighbours){places, NULL};
}
