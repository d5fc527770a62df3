#include "mpi/answers.h"

#include <stdlib.h>

#include "mpi/neighbours.h"

struct kept_answers kept;

static uint64_t ask_type_size(word type) {
  int64_t size;
  return ask.type_size(type, &size) == 0 && size > 0 ? (uint64_t)size : 0;
}

static uint64_t ask_peers(word comm) {
  bool is_between_groups = ask_number(ask.comm_test_inter, comm);
  int self = is_between_groups ? mpi.root : ask_number(ask.comm_rank, comm);
  int peers = ask_number(is_between_groups ? ask.comm_remote_size : ask.comm_size, comm);
  return (uint64_t)(uint32_t)self << 32 | (uint32_t)peers;
}

static uint64_t ask_group(word comm) {
  return (uint64_t)ask_number(ask.comm_size, comm);
}

static uint64_t ask_neighbours(word comm) {
  struct neighbours neighbours = neighbours_in(comm);
  uint64_t count = 0;
  for (int place = 0; place < neighbours.places; place++) count += has_rank(neighbours, place);
  free(neighbours.ranks);
  return count;
}

static uint64_t ask_any_neighbour(word comm) {
  return ask_neighbours(comm) > 0;
}

static void fill(int question, size_t slot, word handle, uint64_t value) {
  __atomic_store_n(&kept.values[question][slot], value, __ATOMIC_RELAXED);
  __atomic_store_n(&kept.checks[question][slot], check_of(handle, value), __ATOMIC_RELAXED);
}

uint64_t answer_anew(enum question question, word handle) {
  static uint64_t (*const askers[QUESTIONS])(word) = {[TYPE_SIZE] = ask_type_size,
                                                      [PEERS] = ask_peers,
                                                      [GROUP] = ask_group,
                                                      [NEIGHBOURS] = ask_neighbours,
                                                      [ANY_NEIGHBOUR] = ask_any_neighbour};
  uint64_t value = askers[question](handle);
  fill(question, slot_of(handle), handle, value);
  return value;
}

/* No valid handle is zero. */
static void empty(size_t slot) {
  for (int question = 0; question < QUESTIONS; question++) fill(question, slot, 0, 0);
}

void answers_forget(word handle) {
  empty(slot_of(handle));
}

void answers_forget_all(void) {
  for (size_t slot = 0; slot < 1 << SLOT_BITS; slot++) empty(slot);
}
