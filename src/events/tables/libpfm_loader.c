#include "events/tables/libpfm_loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "events/tables/libpfm_copy.h"

/* A copy costs a second C library, so it is made only where the plain library will not do. */
enum loaded_as { NOT_LOADED, PLAIN, COPY };
enum { PAUSE_NS = 100000, MOST_PAUSES = 20000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned entries;
static _Thread_local int cancel_state;
static struct libpfm library;
static struct libpfm_copy copy;
static enum loaded_as loaded;
static bool is_ready, knows_other_cpus;
static unsigned loaders; /* threads inside dlopen() */
static bool is_half_loaded;

static void take_mutex(void) {
  pthread_mutex_lock(&mutex);
}

static void release_mutex(void) {
  pthread_mutex_unlock(&mutex);
}

/* A forked child would find libpfm4 loaded but not relocated, and a second loader would make a
 * second copy. The wait is bounded, as this thread may be in a constructor, and hold the lock that
 * the loader is waiting for. */
static void take_mutex_between_loads(void) {
  take_mutex();
  for (int i = 0; i < MOST_PAUSES && loaders; i++) {
    release_mutex();
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    take_mutex();
  }
}

static void start_child(void) {
  if (loaders) is_half_loaded = true;
  loaders = 0;
  release_mutex();
}

/* At load time, as a fork that has begun does not run handlers that come later. */
__attribute__((constructor)) static void guard_forks(void) {
  pthread_atfork(take_mutex_between_loads, release_mutex, start_child);
}

static bool program_has_it(void) {
  void *handle = dlopen(LIBPFM_FILE, RTLD_LAZY | RTLD_NOLOAD);
  if (handle) dlclose(handle);
  return handle;
}

static bool find_calls(void *handle, struct libpfm_calls *call) {
#define FIND(name) (*(void **)&call->name = dlsym(handle, "pfm_" #name))
  return handle && FIND(initialize) && FIND(terminate) && FIND(strerror) && FIND(get_pmu_info) &&
         FIND(find_event) && FIND(get_event_next) && FIND(get_event_info) &&
         FIND(get_event_attr_info) && FIND(get_os_event_encoding);
#undef FIND
}

static bool has_loaded(enum loaded_as least) {
  return __atomic_load_n(&loaded, __ATOMIC_ACQUIRE) >= least;
}

/* A failure may pass, as when descriptors are short, so it is not remembered. The mutex is not
 * held meanwhile: another thread may want it inside dlopen(), from a constructor. */
static bool load(enum loaded_as kind) {
  if (has_loaded(kind)) return true;
  if (is_half_loaded) return false;
  struct libpfm_calls calls = {0};
  struct libpfm_copy made = {0};
  void *handle = NULL;
  take_mutex_between_loads();
  loaders++;
  release_mutex();
  if (!has_loaded(kind)) {
    if (libpfm_settings_are_untrusted() || program_has_it()) kind = COPY;
    handle = kind == COPY ? libpfm_copy_open(&made) : dlopen(LIBPFM_FILE, RTLD_NOW | RTLD_LOCAL);
  }
  bool is_whole = find_calls(handle, &calls);
  if (handle && !is_whole) dlclose(handle);
  take_mutex();
  if (is_whole && !has_loaded(kind)) {
    library.call = calls;
    copy = made;
    is_ready = false;
    __atomic_store_n(&loaded, kind, __ATOMIC_RELEASE);
  }
  loaders--;
  release_mutex();
  return has_loaded(kind);
}

/* A program that loads libpfm4 after us gets the plain library too, and may have ended it. */
static bool was_terminated(void) {
  struct libpfm_pmu pmu = {.size = sizeof pmu};
  return library.call.get_pmu_info(0, &pmu) == LIBPFM_NOT_INITIALIZED;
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

static bool initialize(bool for_other_cpus) {
  if (loaded == COPY) {
    library.call.terminate(); /* it reads its settings only once */
    libpfm_copy_configure(&copy, for_other_cpus);
  }
  knows_other_cpus = for_other_cpus;
  return library.call.initialize() == 0 && find_pmus();
}

const struct libpfm *libpfm_enter(bool for_other_cpus) {
  if (entries) return entries++, &library;
  if (!load(for_other_cpus ? COPY : PLAIN)) return NULL;
  /* libpfm4 reads files, and a thread that was cancelled there would keep the mutex. */
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  take_mutex();
  if (loaded == PLAIN && is_ready && was_terminated()) {
    release_mutex();
    pthread_setcancelstate(cancel_state, NULL);
    return load(COPY) ? libpfm_enter(for_other_cpus) : NULL;
  }
  entries = 1;
  if (loaded == COPY) libpfm_copy_enter(&copy);
  if (!is_ready || (for_other_cpus && !knows_other_cpus)) is_ready = initialize(for_other_cpus);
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
