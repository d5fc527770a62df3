/* What a process's threads share: the settings, the file and the limit on call paths. */
#ifndef TARE_REGIONS_PROCESS_H
#define TARE_REGIONS_PROCESS_H

#include <pthread.h>
#include <tare/region.h>

#include "regions/store.h"

struct process {
  pid_t pid;
  pthread_mutex_t mutex;
  const struct process *parent; /* from before a fork or a restart; threads may point to it */
  bool started;
  bool is_retired;        /* by a restart */
  struct marker *markers; /* of the living threads */
  bool named_missing_events, named_cut_off;
  char *events;               /* NULL for the default */
  const char *default_events; /* what the first thread to count chose, or NULL */
  uint64_t flags;             /* for each thread's set */
  struct store store;
  size_t paths;
  struct known_costs *known_costs;
  struct reused_records *reused;
  size_t separate_threads, separate_records; /* of the ended threads whose records are not reused */
};

/* Starts it on the first call, and anew in a forked child. NULL if memory ran out. */
struct process *process_get(void);

/* Takes the options, and puts a new process in the place of one that has started. That is sealed,
 * and left in `*retired`, which is otherwise NULL. Returns 0 or fail(). */
int process_restart(const struct tare_region_options *options, struct process **retired);

bool process_has_paths_left(const struct process *process);

/* Takes one of TARE_MAX_REGION_PATHS, if any is left. */
bool process_take_path(struct process *process);
void process_return_paths(struct process *process, size_t count);

/* Moves a record from the heap into the file, and returns its offset. Returns 0 and leaves it on
 * the heap if it cannot be saved, or if `saveable` is false as a record that it names was not. */
uint64_t process_save(struct process *process, void *record_pointer, bool saveable);

/* Prints tare_last_error() on standard error, if that is safe. */
void process_warn(void);

#endif
