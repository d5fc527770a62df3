#include "calls/lifetime.h"

#include <pthread.h>

#include "events/components.h"
#include "library.h"
#include "sets/event_sets.h"
#include "sets/implicit.h"
#include "sets/threads.h"

static void continue_in_child(void) {
  library_unlock();
  event_sets_after_fork();
  threads_after_fork();
}

/* At load time, as a fork that has begun does not run handlers that come later. */
__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(library_lock, library_unlock, continue_in_child);
}

/* Nothing is probed here. Events and the machine's facts are looked up when they are asked for. */
int PAPI_library_init(int version) {
  if (version != library_version)
    return refuse(PAPI_EINVAL,
                  "the program was compiled for another version of PAPI than this libpapi serves. "
                  "Link it to the libpapi.so.X.Y of its papi.h: 6.0, or 7.0 to 7.3.");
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
  if (!library_clear_levels()) return;
  implicit_stop();
  event_sets_destroy_all();
  threads_forget_all();
  components_restore_defaults();
}
