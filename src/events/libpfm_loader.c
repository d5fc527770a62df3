#include "events/libpfm_loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned entries;
static _Thread_local int cancel_state;
static struct libpfm library;
static bool is_loaded, is_ready, knows_other_cpus;
static unsigned loaders; /* threads inside dlopen() */
static bool is_half_loaded;

static void take_mutex(void) {
  pthread_mutex_lock(&mutex);
}

static void release_mutex(void) {
  pthread_mutex_unlock(&mutex);
}

/* A child would find libpfm4 loaded but not relocated. The wait is bounded, as the loader may be
 * waiting in turn for a dlopen() whose constructor forks. */
static void before_fork(void) {
  enum { PAUSE_NS = 100000, MOST_PAUSES = 20000 };
  take_mutex();
  for (int i = 0; i < MOST_PAUSES && __atomic_load_n(&loaders, __ATOMIC_ACQUIRE); i++)
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

static void start_child(void) {
  if (loaders && !is_loaded) is_half_loaded = true;
  loaders = 0;
  release_mutex();
}

/* At load time, as a fork that has begun does not run handlers that come later. */
__attribute__((constructor)) static void guard_forks(void) {
  pthread_atfork(before_fork, release_mutex, start_child);
}

/* A failure may pass, as when descriptors are short, so it is not remembered. The mutex is not
 * held meanwhile: another thread may want it inside dlopen(), from a constructor. */
static bool load(void) {
  if (__atomic_load_n(&is_loaded, __ATOMIC_ACQUIRE)) return true;
  if (is_half_loaded) return false;
  struct libpfm found = {0};
  take_mutex();
  __atomic_fetch_add(&loaders, 1, __ATOMIC_RELAXED);
  release_mutex();
  void *handle = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
#define FIND(name) (*(void **)&found.call.name = dlsym(handle, "pfm_" #name))
  bool is_whole = handle && FIND(initialize) && FIND(terminate) && FIND(strerror) &&
                  FIND(get_pmu_info) && FIND(find_event) && FIND(get_event_next) &&
                  FIND(get_event_info) && FIND(get_event_attr_info) && FIND(get_os_event_encoding);
#undef FIND
  __atomic_fetch_sub(&loaders, 1, __ATOMIC_RELEASE);
  if (!is_whole) return false;
  take_mutex();
  if (!is_loaded) library = found;
  __atomic_store_n(&is_loaded, true, __ATOMIC_RELEASE);
  release_mutex();
  return true;
}

/* libpfm4 takes its settings only from the environment, even in a setuid program, whose user could
 * then choose its tables. setenv() could free the array under another thread's getenv(), so a copy
 * stands in for a moment, and is never freed. */
static bool initialize(bool for_other_cpus) {
  static char setting[] = "LIBPFM_ENCODE_INACTIVE=1";
  static struct environment {
    struct environment *earlier;
    char *variables[];
  } * copies;
  bool is_privileged = getauxval(AT_SECURE);
  if (!for_other_cpus && !is_privileged) return library.call.initialize() == 0;
  char **original = environ;
  size_t count = 0, used = 0;
  while (original && original[count]) count++;
  struct environment *latest = calloc(1, sizeof *latest + (count + 2) * sizeof(char *));
  if (!latest) return false;
  latest->earlier = copies; /* or a leak checker would report them */
  copies = latest;
  char **copy = latest->variables;
  if (for_other_cpus) copy[used++] = setting;
  for (size_t i = 0; i < count; i++)
    if (!is_privileged || strncmp(original[i], "LIBPFM_", 7) != 0) copy[used++] = original[i];
  __atomic_store_n(&environ, copy, __ATOMIC_RELEASE);
  bool done = library.call.initialize() == 0;
  char **expected = copy; /* if it is not, a setenv() has come between, and freed the original */
  __atomic_compare_exchange_n(&environ, &expected, original, false, __ATOMIC_RELEASE,
                              __ATOMIC_RELAXED);
  return done;
}

/* A program that uses libpfm4 too shares its state with us, and may have ended it. */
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

const struct libpfm *libpfm_enter(bool for_other_cpus) {
  if (!load()) return NULL;
  if (entries++) return &library;
  /* libpfm4 reads files, and a thread that was cancelled there would keep the mutex. */
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  take_mutex();
  if (was_terminated()) knows_other_cpus = is_ready = false;
  if (for_other_cpus && !knows_other_cpus) {
    library.call.terminate(); /* it reads its settings only once */
    knows_other_cpus = is_ready = initialize(true) && find_pmus();
  } else if (!is_ready) {
    is_ready = initialize(false) && find_pmus();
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
