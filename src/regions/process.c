#include "regions/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <tare/region.h>
#include <time.h>
#include <unistd.h>

#include "kernel/ticks.h"
#include "regions/process_identity.h"
#include "regions/standard_streams.h"
#include "support/error.h"
#include "support/sized.h"
#include "support/text.h"

static struct process *the_process;
static char *configured_events, *configured_output;
static uint64_t configured_flags, restarts;

void process_warn(void) {
  tare_warn(tare_last_error());
}

static const char *setting(const char *configured, const char *variable) {
  const char *text = configured ? configured : secure_getenv(variable);
  return text && !text_is_word(text, "") ? text : NULL;
}

static void create_file(struct process *process) {
  const char *given = setting(configured_output, "TARE_OUTPUT");
  /* The caller chooses the working directory and the umask, and could put the file anywhere. */
  if (!given && getauxval(AT_SECURE)) {
    fail(-EPERM,
         "regions are not saved, as this program has more privileges than its user. It can name a "
         "folder with tare_region_configure().");
    process_warn();
    return;
  }
  char *folder = strdup(given ? given : "tare-output");
  struct file_header header;
  identify_process(&header);
  header.family += restarts;
  if (folder) folder[strcspn(folder, "\r\n")] = '\0'; /* as a script saved with CRLF leaves it */
  int error =
      folder ? store_create(&process->store, *folder ? folder : ".", &header) : fail_no_memory();
  if (error) process_warn();
  free(folder);
}

static void start(struct process *process) {
  const char *events = setting(configured_events, "TARE_EVENTS");
  process->flags = configured_flags;
  if (events && !(process->events = strdup(events))) return;
  ticks_init();
  create_file(process);
  process->started = true;
}

static struct process *existing_process(void) {
  struct process *process = __atomic_load_n(&the_process, __ATOMIC_ACQUIRE);
  return process && process->pid == getpid() ? process : NULL;
}

static struct process *new_process(const struct process *parent) {
  struct process *process = malloc(sizeof *process);
  if (process)
    *process =
        (struct process){.pid = getpid(), .mutex = PTHREAD_MUTEX_INITIALIZER, .parent = parent};
  return process;
}

/* A forked child makes a new one, since another thread may have held the parent's mutex. */
static struct process *claim_process(void) {
  struct process *parent = __atomic_load_n(&the_process, __ATOMIC_ACQUIRE);
  if (parent && parent->pid == getpid()) return parent;
  struct process *process = new_process(parent);
  if (!process) return NULL;
  if (parent && parent->started) process->named_missing_events = parent->named_missing_events;
  if (__atomic_compare_exchange_n(&the_process, &parent, process, false, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE))
    return process;
  free(process);
  return parent;
}

struct process *process_get(void) {
  struct process *process = claim_process();
  if (!process) return NULL;
  pthread_mutex_lock(&process->mutex);
  if (!process->started) start(process);
  bool started = process->started;
  pthread_mutex_unlock(&process->mutex);
  return started ? process : NULL;
}

bool process_has_paths_left(const struct process *process) {
  return __atomic_load_n(&process->paths, __ATOMIC_RELAXED) < TARE_MAX_REGION_PATHS;
}

bool process_take_path(struct process *process) {
  if (__atomic_fetch_add(&process->paths, 1, __ATOMIC_RELAXED) < TARE_MAX_REGION_PATHS) return true;
  process_return_paths(process, 1);
  return false;
}

void process_return_paths(struct process *process, size_t count) {
  __atomic_fetch_sub(&process->paths, count, __ATOMIC_RELAXED);
}

static void note_tick_rate(struct file_header *header) {
  __atomic_store_n(&header->scaled_ns, ticks_rate().scaled_ns, __ATOMIC_RELAXED);
}

uint64_t process_save(struct process *process, void *record_pointer, bool saveable) {
  struct store *store = &process->store;
  void *record, *copy = NULL;
  memcpy(&record, record_pointer, sizeof record);
  uint64_t offset = 0;
  pthread_mutex_lock(&process->mutex);
  if (store->header && saveable && !store->failed && store_append(store, record, &copy, &offset)) {
    store->failed = true;
    process->named_cut_off = guard_is_cut_off(&store->guard);
    process_warn();
  }
  if (store->header) {
    if (!offset) __atomic_add_fetch(&store->header->unsaved, 1, __ATOMIC_RELAXED);
    note_tick_rate(store->header);
  }
  pthread_mutex_unlock(&process->mutex);
  if (offset) {
    free(record);
    memcpy(record_pointer, &copy, sizeof copy);
  }
  return offset;
}

/* The wait is bounded, as a signal handler may call exit() while its own thread has the mutex. */
static struct process *lock_for_exit(void) {
  struct process *process = existing_process();
  if (!process) return NULL;
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_sec++;
  if (pthread_mutex_timedlock(&process->mutex, &limit) != 0) return NULL;
  if (process->store.header) return process;
  pthread_mutex_unlock(&process->mutex);
  return NULL;
}

/* These two need the mutex, and a file. */
static void note_end(struct process *process) {
  bool was_blocked = guard_enter();
  note_tick_rate(process->store.header);
  __atomic_store_n(&process->store.header->ended_ns, wall_clock_ns(), __ATOMIC_RELAXED);
  guard_leave(was_blocked);
}

static void seal(struct process *process) {
  bool was_blocked = guard_enter();
  store_seal(&process->store);
  process->store.failed = true;
  if (store_check(&process->store) && !process->named_cut_off) process_warn();
  guard_leave(was_blocked);
}

static void seal_file(int status, void *unused) {
  (void)status, (void)unused;
  struct process *process = lock_for_exit();
  if (!process) return;
  seal(process);
  pthread_mutex_unlock(&process->mutex);
}

/* Later destructors may still mark. An exit handler that is added now runs after them all. */
__attribute__((destructor)) static void note_normal_exit(void) {
  struct process *process = lock_for_exit();
  if (!process) return;
  note_end(process);
  pthread_mutex_unlock(&process->mutex);
  on_exit(seal_file, NULL);
}

static int replace(char **setting_text, const char *text) {
  char *copy = text ? strdup(text) : NULL;
  if (text && !copy) return fail_no_memory();
  free(*setting_text);
  *setting_text = copy;
  return 0;
}

/* Needs the process's mutex. */
static int take_options(const struct tare_region_options *given) {
  struct tare_region_options options;
  int error = sized_copy_in(&options, sizeof options, given, "tare_region_options");
  if (error) return error;
  if (options.flags &
      ~(uint64_t)(TARE_FENCED | TARE_SYSCALL_READS | TARE_PINNED | TARE_IGNORE_ERRATA))
    return fail(-EINVAL,
                "regions take no flags but TARE_FENCED, TARE_SYSCALL_READS, TARE_PINNED and "
                "TARE_IGNORE_ERRATA.");
  error = replace(&configured_events, options.events);
  if (!error) error = replace(&configured_output, options.output);
  if (!error) configured_flags = options.flags;
  return error;
}

/* NULL if memory ran out. */
static struct process *lock_current_process(void) {
  for (;;) {
    struct process *process = claim_process();
    if (process) pthread_mutex_lock(&process->mutex);
    if (!process || !process->is_retired) return process;
    pthread_mutex_unlock(&process->mutex);
  }
}

int tare_region_configure(const struct tare_region_options *options) {
  struct process *process = lock_current_process();
  if (!process) return fail_no_memory();
  int error = process->started ? fail(-EALREADY,
                                      "regions are in use. Configure them before the first mark, "
                                      "or call tare_region_restart().")
                               : take_options(options);
  pthread_mutex_unlock(&process->mutex);
  return error;
}

static int retire(struct process *process) {
  struct process *next = new_process(process);
  if (!next) return fail_no_memory();
  if (process->store.header) {
    note_end(process);
    seal(process);
  }
  restarts++;
  process->is_retired = true;
  __atomic_store_n(&the_process, next, __ATOMIC_RELEASE);
  return 0;
}

int process_restart(const struct tare_region_options *options, struct process **retired) {
  *retired = NULL;
  struct process *process = lock_current_process();
  if (!process) return fail_no_memory();
  int error = take_options(options);
  if (!error && process->started) error = retire(process);
  if (process->is_retired) *retired = process;
  pthread_mutex_unlock(&process->mutex);
  return error;
}

const char *tare_region_output_file(void) {
  struct process *process = existing_process();
  if (!process) return NULL;
  pthread_mutex_lock(&process->mutex);
  const char *path = process->store.path;
  if (path) {
    bool was_blocked = guard_enter();
    note_tick_rate(process->store.header); /* the caller may be about to read it */
    guard_leave(was_blocked);
    if (guard_is_cut_off(&process->store.guard)) path = NULL;
  }
  pthread_mutex_unlock(&process->mutex);
  return path;
}
