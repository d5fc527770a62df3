/* Whom a neighbourhood collective sends to. */
#ifndef TARE_HOOKS_MPI_NEIGHBOURS_H
#define TARE_HOOKS_MPI_NEIGHBOURS_H

#include "mpi/library.h"

/* The places of a send buffer. `ranks` is to be freed, and is NULL if none can be MPI_PROC_NULL. */
struct neighbours {
  int places;
  int *ranks;
};

struct neighbours neighbours_in(word comm);

/* A place past the edge of a grid has none. */
static inline bool has_rank(struct neighbours neighbours, int place) {
  return !neighbours.ranks || neighbours.ranks[place] != mpi.proc_null;
}

#endif
