/* PAPI's event sets, and the table of their handles. An event set is a list of events and options,
 * with the libtare set that counts them. */
#ifndef TARE_PAPI_EVENT_SETS_H
#define TARE_PAPI_EVENT_SETS_H

#include <pthread.h>

#include "sets/estimates.h"
#include "sets/plan.h"
#include "sets/threads.h"

enum { MAX_SETS = 65536 };

/* A set's memory is used again but never freed, so a stale handle is always safe to look up. */
struct event_set {
  pthread_mutex_t lock; /* recursive, for the sake of overflow handlers */
  int handle;
  bool exists;
  bool running;                   /* apart from what the owner's key says */
  bool started;                   /* whether the counters ever were, and so have values */
  bool lost;                      /* it was running when the process forked */
  struct tare_set *counters;      /* or NULL, if they are to be opened at the next start */
  struct energy_counters *energy; /* in their place, for an energy component */
  pid_t opener;                   /* the thread that opened them */
  struct papi_thread *owner;      /* the same, if they count it alone and it still lives */
  long long *final_values; /* if another thread stopped the set, or it was written when stopped */
  int final_result;        /* what libtare said of those */
  struct plan plan;
  struct baseline baselines[MAX_MEMBERS]; /* if it is multiplexed */
  bool is_written;                        /* as it ran, since its last start or reset */
  long long written[MAX_MEMBERS];         /* which the counts are then added to */
};

/* Returns PAPI_OK or refuses. */
int event_set_create(int *handle);

/* For a locked set. The first leaves it as if it were new, and the second frees its handle too. */
void event_set_clear(struct event_set *set);
void event_set_destroy(struct event_set *set);

/* Gives a handle's set, unlocked, or NULL if it never had one. */
struct event_set *event_set_peek(int handle);

/* These give the locked set and return PAPI_OK, or refuse. */
int event_set_acquire(int handle, struct event_set **result);
int event_set_acquire_stopped(int handle, struct event_set **result);

/* Unlocks the set and returns `result`. */
int event_set_release(struct event_set *set, int result);

bool event_set_is_running(const struct event_set *set);

/* Opens counters for `plan` and adopts it, or refuses and keeps the old plan. */
int event_set_replan(struct event_set *set, const struct plan *plan);

/* Gives up the counters and their values. The set is then stopped. */
void event_set_drop_counters(struct event_set *set);

void event_sets_destroy_all(void);
void event_sets_after_fork(void);

#endif
