#include "library.h"

#include <pthread.h>
#include <stdbool.h>

#include "components.h"
#include "implicit.h"
#include "sets.h"
#include "threads.h"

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

static void continue_in_child(void) {
  library_unlock();
  sets_after_fork();
  threads_after_fork();
}

/* At load time, as a fork that has begun does not run handlers that come later. */
__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(library_lock, library_unlock, continue_in_child);
}

int PAPI_is_initialized(void) {
  return __atomic_load_n(&levels, __ATOMIC_ACQUIRE);
}

void library_add_level(int level) {
  __atomic_fetch_or(&levels, level, __ATOMIC_RELEASE);
}

int library_check(void) {
  return PAPI_is_initialized() ? PAPI_OK : refuse(PAPI_ENOINIT, "call PAPI_library_init() first.");
}

/* Nothing is probed here. Events and the machine's facts are looked up when they are asked for. */
int PAPI_library_init(int version) {
  if (version != library_version)
    return refuse(PAPI_EINVAL,
                  "the program was compiled for another version of PAPI than this libpapi serves. "
                  "Link it to the libpapi.so.X.Y of its papi.h: 6.0, 7.0, 7.1 or 7.2.");
  int error = thread_register();
  if (error) return error;
  library_add_level(PAPI_LOW_LEVEL_INITED);
  return version;
}

int library_start(void) {
  int result = PAPI_is_initialized() ? PAPI_OK : PAPI_library_init(library_version);
  if (result < 0) return result;
  library_add_level(PAPI_HIGH_LEVEL_INITED);
  return PAPI_OK;
}

void PAPI_shutdown(void) {
  if (!__atomic_exchange_n(&levels, PAPI_NOT_INITED, __ATOMIC_ACQ_REL)) return;
  implicit_stop();
  sets_destroy_all();
  threads_forget_all();
  components_restore_defaults();
}
