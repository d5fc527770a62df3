/* What the hook asks MPI about a handle, once a call has shown that it is valid.
 *
 * An answer is kept until the handle is freed, after which it may come to mean something else. */
#ifndef TARE_HOOKS_MPI_ANSWERS_H
#define TARE_HOOKS_MPI_ANSWERS_H

#include "mpi/library.h"

/* Of a communicator, the answer's lower half is a number of ranks. */
enum question {
  TYPE_SIZE,
  PEERS,      /* that a collective sends to: between two groups, the other's. See self_in() too */
  GROUP,      /* this rank's own */
  NEIGHBOURS, /* without those that are MPI_PROC_NULL */
  ANY_NEIGHBOUR, /* one or none */
  QUESTIONS
};
enum { SLOT_BITS = 8 };

/* Threads use these without a lock. Each check is a hash of a handle and its value, so a slot that
 * is half written matches no handle. */
struct kept_answers {
  uint64_t values[QUESTIONS][1 << SLOT_BITS], checks[QUESTIONS][1 << SLOT_BITS];
};

extern __attribute__((visibility("hidden"))) struct kept_answers kept;

static inline size_t slot_of(word handle) {
  return (uint32_t)handle * 0x9e3779b1U >> (32 - SLOT_BITS);
}

static inline uint64_t check_of(word handle, uint64_t value) {
  return value * 0x7f4a7c15 + (handle & mpi.handle_mask);
}

/* Asks MPI, and keeps the answer. Cold, so that the kept answers need save no registers for it. */
__attribute__((cold)) uint64_t answer_anew(enum question question, word handle);

static inline bool recall(enum question question, word handle, uint64_t *value) {
  size_t slot = slot_of(handle);
  *value = __atomic_load_n(&kept.values[question][slot], __ATOMIC_RELAXED);
  uint64_t check = __atomic_load_n(&kept.checks[question][slot], __ATOMIC_RELAXED);
  return __builtin_expect(check == check_of(handle, *value), 1);
}

static inline uint64_t answer(enum question question, word handle) {
  uint64_t value;
  return recall(question, handle, &value) ? value : answer_anew(question, handle);
}

/* For before the handle is freed, as another thread may get it at once. */
void answers_forget(word handle);
void answers_forget_all(void);

static inline int rank_count(enum question question, word comm) {
  return (int)(uint32_t)answer(question, comm);
}

/* What this rank passes as the root: its rank, or MPI_ROOT between two groups. */
static inline int self_in(uint64_t peers) {
  return (int)(uint32_t)(peers >> 32);
}

static inline bool is_root(word root, word comm) {
  return (int)root == self_in(answer(PEERS, comm));
}

#endif
