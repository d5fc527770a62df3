#include "openmp/tasks.h"

#include <errno.h>

#include "openmp/teams.h"

enum { SLOT_BITS = 9, SLOTS = 1 << SLOT_BITS, NO_SLOT = -1 };

/* Calls X with each slot's number, in octal. */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
/* clang-format off */
#define SIXTY_FOUR(X, n) \
  EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
  EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define EACH_SLOT(X) \
  SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03) \
  SIXTY_FOUR(X, 04) SIXTY_FOUR(X, 05) SIXTY_FOUR(X, 06) SIXTY_FOUR(X, 07)
/* clang-format on */

static void *functions[SLOTS];

static void warn_of_full_slots(void) {
  static bool warned;
  if (__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED)) return;
  int saved_errno = errno;
  tare_warn(
      "the program has more than 512 OpenMP task constructs. The others count as waiting when they "
      "run in a barrier.");
  errno = saved_errno;
}

static int slot_of(void *function) {
  uint64_t first = (uintptr_t)function * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
  for (unsigned probe = 0; probe < SLOTS; probe++) {
    int slot = (int)((first + probe) % SLOTS);
    void *held = __atomic_load_n(&functions[slot], __ATOMIC_RELAXED);
    if (!held && __atomic_compare_exchange_n(&functions[slot], &held, function, false,
                                             __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return slot;
    if (held == function) return slot;
  }
  warn_of_full_slots();
  return NO_SLOT;
}

__attribute__((noinline)) static void run_gcc_task(void *data, int slot) {
  const struct tare_region *barrier = this_member.wait;
  if (barrier) wait_end();
  ((gcc_body *)__atomic_load_n(&functions[slot], __ATOMIC_RELAXED))(data);
  if (barrier) wait_begin(barrier);
}

__attribute__((noinline)) static int32_t run_llvm_task(int32_t thread, void *task, int slot) {
  const struct tare_region *barrier = this_member.wait;
  if (barrier) wait_end();
  int32_t result = ((llvm_task *)__atomic_load_n(&functions[slot], __ATOMIC_RELAXED))(thread, task);
  if (barrier) wait_begin(barrier);
  return result;
}

#define STAND_INS(slot)                                    \
  static void gcc_##slot(void *data) {                     \
    run_gcc_task(data, slot);                              \
  }                                                        \
  static int32_t llvm_##slot(int32_t thread, void *task) { \
    return run_llvm_task(thread, task, slot);              \
  }
EACH_SLOT(STAND_INS)

gcc_body *gcc_task_stand_in(gcc_body *function) {
#define GCC_STAND_IN(slot) gcc_##slot,
  static gcc_body *const stand_ins[SLOTS] = {EACH_SLOT(GCC_STAND_IN)};
  int slot = slot_of((void *)function);
  return slot == NO_SLOT ? function : stand_ins[slot];
}

llvm_task *llvm_task_stand_in(llvm_task *function) {
#define LLVM_STAND_IN(slot) llvm_##slot,
  static llvm_task *const stand_ins[SLOTS] = {EACH_SLOT(LLVM_STAND_IN)};
  int slot = slot_of((void *)function);
  return slot == NO_SLOT ? function : stand_ins[slot];
}
