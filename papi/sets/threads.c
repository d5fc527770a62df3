#include "sets/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "library.h"

struct orphan {
  struct tare_set *counters;
  struct orphan *next;
};

_Thread_local struct papi_thread self
    __attribute__((tls_model("initial-exec"))) = {.key = KEY_NONE};

static struct papi_thread *threads;
static unsigned long (*identify_thread)(void);
static pthread_mutex_t user_locks[PAPI_NUM_LOCK] = {PTHREAD_MUTEX_INITIALIZER,
                                                    PTHREAD_MUTEX_INITIALIZER};
static _Thread_local bool holds_user_lock[PAPI_NUM_LOCK];

void thread_close_later(struct papi_thread *thread, struct tare_set *counters) {
  struct orphan *orphan = malloc(sizeof *orphan);
  if (!orphan) return; /* leaking them is the safe way out */
  *orphan = (struct orphan){counters, thread->orphans};
  __atomic_store_n(&thread->orphans, orphan, __ATOMIC_RELAXED);
}

void thread_close_orphans(void) {
  if (!__atomic_load_n(&self.orphans, __ATOMIC_RELAXED)) return;
  library_lock();
  while (self.orphans) {
    struct orphan *orphan = self.orphans;
    self.orphans = orphan->next;
    /* A fast stop may have put back the key that the other thread took away. */
    if (self.counters == orphan->counters) thread_set_key(&self, KEY_NONE);
    tare_close(orphan->counters);
    free(orphan);
  }
  library_unlock();
}

static void forget(struct papi_thread *thread) {
  __atomic_store_n(&thread->registered, false, __ATOMIC_RELAXED);
  memset(thread->specific, 0, sizeof thread->specific);
}

static void end_thread(void *unused) {
  (void)unused;
  library_lock();
  if (self.at_end) self.at_end();
  thread_close_orphans();
  struct papi_thread **link = &threads;
  while (*link != &self) link = &(*link)->next;
  *link = self.next;
  self.listed = false;
  forget(&self);
  library_unlock();
}

static bool list_caller(void) {
  static pthread_key_t key;
  static bool have_key;
  if (!have_key) have_key = pthread_key_create(&key, end_thread) == 0;
  if (!have_key || pthread_setspecific(key, &self) != 0) return false;
  self.next = threads;
  threads = &self;
  return true;
}

int thread_register(void) {
  if (__atomic_load_n(&self.registered, __ATOMIC_RELAXED)) return PAPI_OK;
  library_lock();
  self.listed = self.listed || list_caller();
  __atomic_store_n(&self.registered, self.listed, __ATOMIC_RELAXED);
  self.id = identify_thread ? identify_thread() : (unsigned long)kernel_thread_id();
  library_unlock();
  return self.listed ? PAPI_OK : refuse(PAPI_ENOMEM, "no thread-specific key is left.");
}

void threads_forget_all(void) {
  library_lock();
  for (struct papi_thread *thread = threads; thread; thread = thread->next) forget(thread);
  __atomic_store_n(&identify_thread, NULL, __ATOMIC_RELAXED);
  library_unlock();
  thread_close_orphans();
}

void threads_after_fork(void) {
  threads = self.listed ? &self : NULL;
  self.next = NULL;
  if (!identify_thread) self.id = (unsigned long)kernel_thread_id();
  for (int i = 0; i < PAPI_NUM_LOCK; i++)
    if (!holds_user_lock[i]) user_locks[i] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

int PAPI_register_thread(void) {
  int error = library_check();
  return error ? error : thread_register();
}

int PAPI_unregister_thread(void) {
  int error = library_check();
  if (error) return error;
  if (thread_runs_any(&self)) return refuse(PAPI_EISRUN, "stop the thread's set first.");
  library_lock();
  bool was_registered = self.registered;
  forget(&self);
  library_unlock();
  thread_close_orphans();
  return was_registered ? PAPI_OK : refuse(PAPI_EMISC, "the thread is not registered.");
}

int PAPI_thread_init(unsigned long (*identify)(void)) {
  int error = PAPI_register_thread();
  if (error) return error;
  if (!identify) return refuse_null();
  library_lock();
  __atomic_store_n(&identify_thread, identify, __ATOMIC_RELAXED);
  self.id = identify();
  library_unlock();
  library_add_level(PAPI_THREAD_LEVEL_INITED);
  return PAPI_OK;
}

unsigned long PAPI_thread_id(void) {
  unsigned long (*identify)(void) = __atomic_load_n(&identify_thread, __ATOMIC_RELAXED);
  if (identify) return identify();
  return (unsigned long)refuse(PAPI_EMISC, "call PAPI_thread_init() first.");
}

/* Either array may be NULL. With both NULL, this counts the threads. */
static int gather(unsigned long *ids, void **data, int tag, int *count) {
  bool fills = ids || data;
  if (fills && *count <= 0) return refuse(PAPI_EINVAL, "the array's length must be positive.");
  int found = 0;
  library_lock();
  for (struct papi_thread *thread = threads; thread && !(fills && found == *count);
       thread = thread->next) {
    if (!thread->registered) continue;
    if (ids) ids[found] = thread->id;
    if (data) data[found] = thread->specific[tag];
    found++;
  }
  library_unlock();
  *count = found;
  return PAPI_OK;
}

int PAPI_list_threads(unsigned long *ids, int *count) {
  int error = library_check();
  if (error) return error;
  return count ? gather(ids, NULL, 0, count) : refuse_null();
}

static int check_tag(int tag) {
  int error = library_check();
  if (error || (tag >= 0 && tag < PAPI_NUM_TLS)) return error;
  return refuse(PAPI_EINVAL, "use PAPI_USR1_TLS or PAPI_USR2_TLS.");
}

int PAPI_get_thr_specific(int tag, void **pointer) {
  int slot = tag & ~PAPI_TLS_ALL_THREADS, error = check_tag(slot);
  if (error) return error;
  if (!pointer) return refuse_null();
  if (tag & PAPI_TLS_ALL_THREADS) {
    PAPI_all_thr_spec_t *all = (PAPI_all_thr_spec_t *)pointer;
    return gather(all->id, all->data, slot, &all->num);
  }
  *pointer = self.specific[slot];
  return thread_register();
}

int PAPI_set_thr_specific(int tag, void *pointer) {
  int error = check_tag(tag);
  if (!error) error = thread_register();
  if (error) return error;
  library_lock();
  self.specific[tag] = pointer;
  library_unlock();
  return PAPI_OK;
}

static int use_lock(int lock, bool take) {
  if (lock < 0 || lock >= PAPI_NUM_LOCK)
    return refuse(PAPI_EINVAL, "use PAPI_USR1_LOCK or PAPI_USR2_LOCK.");
  if (holds_user_lock[lock] == take)
    return refuse(PAPI_EINVAL, take ? "the thread already holds that lock."
                                    : "the thread does not hold that lock.");
  (take ? pthread_mutex_lock : pthread_mutex_unlock)(&user_locks[lock]);
  holds_user_lock[lock] = take;
  return PAPI_OK;
}

int PAPI_lock(int lock) {
  return use_lock(lock, true);
}

int PAPI_unlock(int lock) {
  return use_lock(lock, false);
}
