/* A lock that knows its holder, so that a signal handler finds out instead of deadlocking. */
#ifndef TARE_SUPPORT_LOCK_H
#define TARE_SUPPORT_LOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <tare/tare.h>

struct lock {
  uintptr_t holder;
  unsigned waiters;
};

static inline uintptr_t thread_identity(void) {
#ifdef TARE_HAS_USER_READ
  return tare_thread_pointer();
#else
  return (uintptr_t)pthread_self();
#endif
}

/* Keeps the compiler from moving memory accesses across a point that a signal handler relies on. */
static inline void signal_fence(void) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Lets other threads run, for longer as `round` grows. */
void lock_back_off(unsigned round);

bool lock_wait(struct lock *lock);

static inline bool lock_try(struct lock *lock) {
  uintptr_t nobody = 0;
  return __atomic_compare_exchange_n(&lock->holder, &nobody, thread_identity(), false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* Returns false, and takes nothing, if this thread already holds the lock. */
static inline bool lock_take(struct lock *lock) {
  return (!__atomic_load_n(&lock->waiters, __ATOMIC_RELAXED) && lock_try(lock)) || lock_wait(lock);
}

static inline void lock_release(struct lock *lock) {
  __atomic_store_n(&lock->holder, 0, __ATOMIC_RELEASE);
}

#endif
