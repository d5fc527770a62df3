#include "library.h"

#include <pthread.h>

/* Not a recursive mutex, which a forked child cannot unlock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned lock_depth;
static int levels;

void library_lock(void) {
  if (lock_depth++ == 0) pthread_mutex_lock(&lock);
}

void library_unlock(void) {
  if (--lock_depth == 0) pthread_mutex_unlock(&lock);
}

int PAPI_is_initialized(void) {
  return __atomic_load_n(&levels, __ATOMIC_ACQUIRE);
}

void library_add_level(int level) {
  __atomic_fetch_or(&levels, level, __ATOMIC_RELEASE);
}

int library_clear_levels(void) {
  return __atomic_exchange_n(&levels, PAPI_NOT_INITED, __ATOMIC_ACQ_REL);
}

int library_check(void) {
  return PAPI_is_initialized() ? PAPI_OK : refuse(PAPI_ENOINIT, "call PAPI_library_init() first.");
}
