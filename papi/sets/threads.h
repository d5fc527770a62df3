/* What the library keeps for each thread. */
#ifndef TARE_PAPI_THREADS_H
#define TARE_PAPI_THREADS_H

#include <papi.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <tare/tare.h>
#include <unistd.h>

/* A thread runs one set of its own at a time. `key` names that set, or the one that it stopped
 * last. So a fast call checks both the handle and the set's state in one comparison.
 *
 * A set that is multiplexed, or has been written, has a further bit in its key. The fast calls turn
 * such a set away, and it leaves no key when it stops. */
#define KEY_NONE UINT64_MAX
#define KEY_RUNNING(handle) ((uint64_t)(uint32_t)(handle))
#define KEY_STOPPED(handle) (KEY_RUNNING(handle) | UINT64_C(1) << 32)
#define KEY_MULTIPLEXED (UINT64_C(1) << 33)
#define KEY_WRITTEN (UINT64_C(1) << 34)

struct papi_thread {
  uint64_t key;
  struct tare_set *counters; /* of the key's set */

  /* The library's lock guards these. */
  bool listed, registered;
  unsigned long id;
  void *specific[PAPI_NUM_TLS];
  void (*at_end)(void); /* gives up its sets, with the lock held */
  struct orphan *orphans;
  struct papi_thread *next;
};

/* With this model the library's whole thread-local storage must fit in the little that is kept for
 * dlopen(). Keep buffers out of it. */
extern _Thread_local struct papi_thread self
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* glibc has gettid() only from 2.30. */
static inline pid_t kernel_thread_id(void) {
  return (pid_t)syscall(SYS_gettid);
}

static inline uint64_t thread_key(const struct papi_thread *thread) {
  return __atomic_load_n(&thread->key, __ATOMIC_RELAXED);
}

static inline void thread_set_key(struct papi_thread *thread, uint64_t key) {
  __atomic_store_n(&thread->key, key, __ATOMIC_RELAXED);
}

static inline bool thread_runs_any(const struct papi_thread *thread) {
  return !(thread_key(thread) & KEY_STOPPED(0));
}

static inline bool key_runs(uint64_t key, int handle) {
  return (key & ~(KEY_MULTIPLEXED | KEY_WRITTEN)) == KEY_RUNNING(handle);
}

static inline bool thread_runs(const struct papi_thread *thread, int handle) {
  return key_runs(thread_key(thread), handle);
}

/* Makes the calling thread known, until it ends. Returns PAPI_OK or refuses. */
int thread_register(void);

/* For counters that belong to another thread. That thread may be inside a call on them, which takes
 * no lock, so only it can close them. It does so when it next opens counters, or ends. The caller
 * holds the library's lock. */
void thread_close_later(struct papi_thread *thread, struct tare_set *counters);
void thread_close_orphans(void);

void threads_forget_all(void);
void threads_after_fork(void);

#endif
