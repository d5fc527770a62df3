/* A marker holds one thread's regions, as a tree of call paths.
 *
 * A path has at most one open call, so its node holds that call too, and the chain of parents
 * serves as the stack. A call is fast or slow. A fast call keeps a reading from its begin, and a
 * slow one keeps a snapshot; see counters/meter.h. */
#ifndef TARE_REGIONS_MARKER_H
#define TARE_REGIONS_MARKER_H

#include <unistd.h>

#include "counters/meter.h"
#include "regions/format.h"
#include "regions/process.h"
#include "regions/program_constants.h"
#include "regions/table.h"

/* What an unmatched end suggests about the call that was open. */
enum doubt { DOUBT_NONE, DOUBT_STRAY_END, DOUBT_MISTYPED_END };

struct node {
  const char *quick_end; /* an end with this address needs no more checks; else NO_QUICK_END */
  struct node *parent;
  uint64_t salt;   /* plus a name's address or hash, a child's key in the table */
  uint64_t offset; /* of `record` in the file, or 0 if that is on the heap */
  struct path_record *record;
  struct sums *whole, *spare; /* the record's two copies */
  uint64_t pairs_at_begin;

  const char *name;    /* not the record's, which others can overwrite */
  const char *address; /* by which the open call began; NO_QUICK_END if by content */
  uint64_t hash;
  uint64_t chores[CHORES]; /* done inside the open call */
  union {
    struct {
      bool has_chores;
      bool slow;      /* then so are the calls around it */
      bool inherited; /* began before a fork, so the child has only part of it */
      uint8_t doubt;  /* enum doubt */
    };
    uint32_t unusual; /* any of those */
  };
  unsigned depth;
  struct node *older;                    /* all of the thread's nodes, for freeing */
  const struct tare_region_place *place; /* NULL until one is asked for */
  uint64_t *snapshot;
  int64_t start[]; /* a reading */
};

#define NO_QUICK_END ((const char *)1)

struct marker {
  struct tare_set *set; /* never NULL; see marker_has_meter() */
  struct node *current; /* `base` if no region is open */
  struct table table;
  struct thread_record *record;
  uint64_t pairs; /* ended so far */
  size_t series_count;
  struct extent constants; /* the program's own */
  int64_t *values;         /* by series, of the latest call, unless the meter is direct */
  int64_t *waiting;        /* by series, all ones for those that wait for a counter */

  struct process *process;     /* NULL until the thread's first mark */
  uint64_t offset;             /* of `record`, like a node's */
  struct marker *next, **link; /* in the process's list, which its mutex guards */
  bool is_retired;             /* with its process */
  struct node *top, *newest;
  struct node *base;      /* `top`, or a borrowed path. It is slow, and has no open call */
  struct node *dropped;   /* is current while inside a dropped region */
  uint64_t dropped_depth; /* how many of those are open */
  enum drop drop_cause;
  bool calibrating;       /* its nodes are not saved */
  bool released;          /* the set is stopped, so the next mark is slow, and starts it */
  struct meter_kind kind; /* that the costs of marks are for */
  size_t reading_words, snapshot_words;
  struct meter_locks locks; /* from the latest snapshot */
  uint32_t unused_lock;
  bool has_columns_of_one_type; /* which are tared only while the thread keeps to `kind` */
  uint64_t salts;
  uint64_t *snapshot;  /* of the latest slow mark */
  uint64_t *paused_at; /* the snapshot before some set-up work */
  int64_t paused_tick;
  int paused_errno, paused_cancel_state;
  struct thread_record *description;     /* a private copy of `record`, for its columns */
  struct reused_records *reused;         /* NULL if the records are this thread's alone */
  size_t saved_records, unsaved_records; /* paths and mistakes that this thread added */
  int64_t now[];                         /* the reading at the latest end */
};

/* Until its first mark, a thread has a marker that turns every fast path away. */
extern struct marker idle_marker __attribute__((visibility("hidden")));
extern _Thread_local struct marker *this_marker __attribute__((visibility("hidden")));

/* False only if not even a clock could be opened. The marks are then all slow. */
static inline bool marker_has_meter(const struct marker *marker) {
  return marker->snapshot_words > 0;
}

static inline bool marker_came_through_fork(const struct marker *marker) {
  if (marker_has_meter(marker)) return meter_came_through_fork(marker->set);
  return marker->process->pid != getpid();
}

/* Whether marker_get() will replace it. */
static inline bool marker_is_outdated(const struct marker *marker) {
  return __atomic_load_n(&marker->is_retired, __ATOMIC_RELAXED) || marker_came_through_fork(marker);
}

#endif
