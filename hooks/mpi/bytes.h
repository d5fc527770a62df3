/* The bytes that a call sends, as docs/hooks.md defines them.
 *
 * These are for after a call has succeeded, so that its handles are valid. They touch no argument
 * that MPI ignores on this rank, since that may be anything. */
#ifndef TARE_HOOKS_MPI_BYTES_H
#define TARE_HOOKS_MPI_BYTES_H

#include "mpi/answers.h"

/* A part of a buffer. */
struct buffer_part {
  int64_t count;
  word type;
};

/* One part for each rank. Wide counts are MPI_Counts, and the others ints. `type` is an array too
 * if `has_types`. */
struct buffer_parts {
  word counts, type;
  bool is_wide, has_types;
};

/* With a count of zero, MPICH accepts MPI_DATATYPE_NULL, whose size it is an error to ask. */
static inline uint64_t bytes_of(struct buffer_part block) {
  return block.count > 0 ? (uint64_t)block.count * answer(TYPE_SIZE, block.type) : 0;
}

static inline uint64_t bytes_to(word rank, struct buffer_part block) {
  return (int)rank == mpi.proc_null ? 0 : bytes_of(block);
}

static inline uint64_t bytes_to_combine(word rank, word op, struct buffer_part block) {
  return is_same_handle(op, mpi.no_op) ? 0 : bytes_to(rank, block);
}

__attribute__((cold)) uint64_t ask_bytes_to_each(enum question ranks, word comm,
                                                 struct buffer_part block);
__attribute__((cold)) uint64_t ask_bytes_scattered(word root, word comm, struct buffer_part block);

/* These two need two answers. With only a tail call for a missing one, they save no registers. */
static inline uint64_t bytes_to_each(enum question ranks, word comm, struct buffer_part block) {
  uint64_t count, size;
  if (!recall(ranks, comm, &count) || !recall(TYPE_SIZE, block.type, &size))
    return ask_bytes_to_each(ranks, comm, block);
  return (uint32_t)count * size * (uint64_t)block.count;
}

static inline uint64_t bytes_scattered(word root, word comm, struct buffer_part block) {
  uint64_t peers, size;
  if (!recall(PEERS, comm, &peers)) return ask_bytes_scattered(root, comm, block);
  if ((int)root != self_in(peers)) return 0;
  if (!recall(TYPE_SIZE, block.type, &size)) return ask_bytes_scattered(root, comm, block);
  return (uint32_t)peers * size * (uint64_t)block.count;
}

/* In an intercommunicator, the root's group passes MPI_ROOT or MPI_PROC_NULL, and only receives. */
static inline uint64_t bytes_to_root(word root, struct buffer_part block) {
  return (int)root < 0 ? 0 : bytes_of(block);
}

static inline bool is_in_place(word buffer) {
  return buffer == mpi.in_place;
}

uint64_t bytes_of_nth(struct buffer_parts blocks, int index);
uint64_t bytes_of_first(struct buffer_parts blocks, int count);

/* Neighbours that are MPI_PROC_NULL, as past the edge of a grid, are left out. */
uint64_t bytes_to_neighbours(struct buffer_parts blocks, word comm);

#endif
