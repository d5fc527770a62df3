/* The MPI that the program uses, known without its mpi.h.
 *
 * Every argument of the wrapped calls fits a register or a stack slot, so it is passed on as a
 * word. Where the argument is an int, as MPICH's handles are, the word's upper half is garbage. */
#ifndef TARE_HOOKS_MPI_LIBRARY_H
#define TARE_HOOKS_MPI_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t word;

struct constants {
  word handle_mask;
  word in_place, no_op;
  int proc_null, root;
  int cart, graph, dist_graph;
};

struct queries {
  int (*type_size)(word type, int64_t *size);
  int (*comm_rank)(word comm, int *rank);
  int (*comm_size)(word comm, int *size);
  int (*comm_remote_size)(word comm, int *size);
  int (*comm_test_inter)(word comm, int *is_inter);
  int (*topo_test)(word comm, int *kind);
  int (*cartdim_get)(word comm, int *dimensions);
  int (*cart_shift)(word comm, int dimension, int distance, int *before, int *after);
  int (*graph_neighbors_count)(word comm, int rank, int *count);
  int (*dist_graph_neighbors_count)(word comm, int *in, int *out, int *is_weighted);
  int (*dist_graph_neighbors)(word comm, int in, int *sources, int *source_weights, int out,
                              int *targets, int *target_weights);
};

/* Both are valid once library_is_known() has said yes. */
extern __attribute__((visibility("hidden"))) struct constants mpi;
extern __attribute__((visibility("hidden"))) struct queries ask;

/* The first call looks, and names an MPI that it does not know in a warning. */
bool library_is_known(void);

/* Zero if the query fails. */
static inline int ask_number(int (*query)(word comm, int *number), word comm) {
  int number;
  return query(comm, &number) == 0 ? number : 0;
}

static inline bool is_same_handle(word handle, word constant) {
  return (handle & mpi.handle_mask) == constant;
}

static inline word handle_at(word array, int index) {
  return mpi.handle_mask != UINTPTR_MAX ? ((const uint32_t *)array)[index]
                                        : ((const word *)array)[index];
}

#endif
