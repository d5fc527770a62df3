#include "events/libpfm_loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned entries;
static _Thread_local int cancel_state;
static struct libpfm library;
static bool is_loaded, is_ready, knows_other_cpus;

static void take_mutex(void) {
  pthread_mutex_lock(&mutex);
}

static void release_mutex(void) {
  pthread_mutex_unlock(&mutex);
}

static void guard_forks(void) {
  pthread_atfork(take_mutex, release_mutex, release_mutex);
}

/* A failure may pass, as when descriptors are short, so it is not remembered. The mutex is not
 * held meanwhile: another thread may want it inside dlopen(), from a constructor. */
static bool load(void) {
  if (__atomic_load_n(&is_loaded, __ATOMIC_ACQUIRE)) return true;
  struct libpfm found = {0};
  void *handle = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
#define FIND(name) (*(void **)&found.call.name = dlsym(handle, "pfm_" #name))
  bool is_whole = handle && FIND(initialize) && FIND(terminate) && FIND(strerror) &&
                  FIND(get_pmu_info) && FIND(get_event_next) && FIND(get_event_info) &&
                  FIND(get_event_attr_info) && FIND(get_os_event_encoding);
#undef FIND
  if (!is_whole) return false;
  take_mutex();
  if (!is_loaded) library = found;
  __atomic_store_n(&is_loaded, true, __ATOMIC_RELEASE);
  release_mutex();
  return true;
}

/* libpfm4 takes this choice only from the environment. setenv() could free the array under another
 * thread's getenv(), so a longer copy stands in for a moment, and is never freed. */
static bool initialize_for_other_cpus(void) {
  static char setting[] = "LIBPFM_ENCODE_INACTIVE=1", **longer;
  char **original = environ;
  size_t count = 0;
  while (original && original[count]) count++;
  longer = calloc(count + 2, sizeof *longer);
  if (!longer) return false;
  if (count) memcpy(longer + 1, original, count * sizeof *longer);
  longer[0] = setting;
  __atomic_store_n(&environ, longer, __ATOMIC_RELEASE);
  bool done = library.call.initialize() == 0;
  __atomic_store_n(&environ, original, __ATOMIC_RELEASE);
  return done;
}

static bool find_pmus(void) {
  library.pmu_count = 0;
  if (!library.pmus) library.pmus = malloc(LIBPFM_PMU_LIMIT * sizeof *library.pmus);
  for (int number = 0; library.pmus && number < LIBPFM_PMU_LIMIT; number++) {
    struct libpfm_pmu pmu = {.size = sizeof pmu};
    if (library.call.get_pmu_info(number, &pmu) == 0) library.pmus[library.pmu_count++] = pmu;
  }
  return library.pmus;
}

const struct libpfm *libpfm_enter(bool for_other_cpus) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, guard_forks);
  if (!load()) return NULL;
  if (entries++) return &library;
  /* libpfm4 reads files, and a thread that was cancelled there would keep the mutex. */
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  take_mutex();
  if (for_other_cpus && !knows_other_cpus) {
    library.call.terminate(); /* it reads its settings only once */
    knows_other_cpus = is_ready = initialize_for_other_cpus() && find_pmus();
  } else if (!is_ready) {
    is_ready = library.call.initialize() == 0 && find_pmus();
  }
  if (is_ready) return &library;
  libpfm_leave();
  return NULL;
}

void libpfm_leave(void) {
  if (--entries) return;
  release_mutex();
  pthread_setcancelstate(cancel_state, NULL);
}

const char *libpfm_obstacle(void) {
  if (!libpfm_enter(false)) return "install libpfm4: libpfm.so.4 did not load";
  libpfm_leave();
  return "";
}
