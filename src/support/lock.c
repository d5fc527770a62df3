#include "support/lock.h"

#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS_BEFORE_SLEEP = 4, SLEEP_NS = 20000 };

void lock_back_off(unsigned round) {
  /* A real-time thread's yield does not reach a holder of lower priority. The raw call is no
   * cancellation point. */
  if (round < ROUNDS_BEFORE_SLEEP)
    sched_yield();
  else
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
}

bool lock_wait(struct lock *lock) {
  if (__atomic_load_n(&lock->holder, __ATOMIC_RELAXED) == thread_identity()) return false;
  /* Backing off first gives earlier waiters their turn against a thread that reads in a loop. */
  unsigned round =
      __atomic_fetch_add(&lock->waiters, 1, __ATOMIC_RELAXED) ? ROUNDS_BEFORE_SLEEP : 0;
  do lock_back_off(round++);
  while (!lock_try(lock));
  __atomic_fetch_sub(&lock->waiters, 1, __ATOMIC_RELAXED);
  return true;
}
