/* What the hook asks MPI about a handle, once a call has shown that it is valid.
 *
 * Answers are kept only for predefined types and MPI_COMM_WORLD. Any other handle may be freed
 * where no wrapper sees it, and then come to mean something else. */
#ifndef TARE_HOOKS_MPI_ANSWERS_H
#define TARE_HOOKS_MPI_ANSWERS_H

#include "mpi/library.h"

struct kept_answers {
  uint64_t types[256];        /* a handle, and below it a byte with its size */
  int world_size, world_rank; /* valid once the size is not zero */
};

extern __attribute__((visibility("hidden"))) struct kept_answers kept;

/* Zero if the query fails. */
int answer(int (*query)(word comm, int *value), word comm);

/* Cold, so that the kept answers need save no registers for them. */
__attribute__((cold)) uint64_t ask_type_size(word type);
__attribute__((cold)) int ask_rank(word comm);
__attribute__((cold)) int ask_size(word comm);
__attribute__((cold)) int ask_peer_count(word comm);
__attribute__((cold)) bool ask_is_root(int root, word comm);

static inline uint64_t *kept_type(word type) {
  return &kept.types[(uint32_t)type * 0x9e3779b1U >> 24];
}

static inline uint64_t type_size(word type) {
  uint64_t size =
      __atomic_load_n(kept_type(type), __ATOMIC_RELAXED) - ((type & mpi.handle_mask) << 8);
  return __builtin_expect(size - 1 < UINT8_MAX, 1) ? size : ask_type_size(type);
}

static inline bool is_kept_world(word comm) {
  return is_same_handle(comm, mpi.comm_world) &&
         __atomic_load_n(&kept.world_size, __ATOMIC_ACQUIRE);
}

static inline int own_rank(word comm) {
  return is_kept_world(comm) ? __atomic_load_n(&kept.world_rank, __ATOMIC_RELAXED) : ask_rank(comm);
}

static inline int group_size(word comm) {
  return is_kept_world(comm) ? __atomic_load_n(&kept.world_size, __ATOMIC_RELAXED) : ask_size(comm);
}

/* The ranks that a collective sends to: the other group's, in an intercommunicator. */
static inline int peer_count(word comm) {
  return is_kept_world(comm) ? __atomic_load_n(&kept.world_size, __ATOMIC_RELAXED)
                             : ask_peer_count(comm);
}

static inline bool is_root(word root, word comm) {
  return is_kept_world(comm) ? (int)root == __atomic_load_n(&kept.world_rank, __ATOMIC_RELAXED)
                             : ask_is_root((int)root, comm);
}

#endif
