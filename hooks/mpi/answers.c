#include "mpi/answers.h"

struct kept_answers kept;

int answer(int (*query)(word comm, int *value), word comm) {
  int value;
  return query(comm, &value) == 0 ? value : 0;
}

static bool is_predefined(word handle) {
  return handle - mpi.predefined[0].start < mpi.predefined[0].size ||
         handle - mpi.predefined[1].start < mpi.predefined[1].size;
}

uint64_t ask_type_size(word type) {
  int64_t size;
  if (ask.type_size(type, &size) != 0 || size < 0) return 0;
  type &= mpi.handle_mask;
  if (is_predefined(type) && size <= UINT8_MAX)
    __atomic_store_n(kept_type(type), type << 8 | (uint64_t)size, __ATOMIC_RELAXED);
  return (uint64_t)size;
}

static inline void keep_if_world(word comm) {
  if (!is_same_handle(comm, mpi.comm_world)) return;
  __atomic_store_n(&kept.world_rank, answer(ask.comm_rank, comm), __ATOMIC_RELAXED);
  __atomic_store_n(&kept.world_size, answer(ask.comm_size, comm), __ATOMIC_RELEASE);
}

int ask_rank(word comm) {
  keep_if_world(comm);
  return answer(ask.comm_rank, comm);
}

int ask_size(word comm) {
  keep_if_world(comm);
  return answer(ask.comm_size, comm);
}

int ask_peer_count(word comm) {
  return answer(ask.comm_test_inter, comm) ? answer(ask.comm_remote_size, comm) : ask_size(comm);
}

bool ask_is_root(int root, word comm) {
  return root == mpi.root || (root == ask_rank(comm) && !answer(ask.comm_test_inter, comm));
}
