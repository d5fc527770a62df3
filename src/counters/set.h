/* What a set is made of.
 *
 * The kernel's counts only ever grow. A reading of all of them is a snapshot, and a set's values
 * are the difference between two: `base`, from the last start or reset, and now or `end`. */
#ifndef TARE_COUNTERS_SET_H
#define TARE_COUNTERS_SET_H

#include <limits.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <tare/tare.h>

#include "events/event.h"
#include "kernel/targets.h"
#include "kernel/ticks.h"
#include "kernel/user_page.h"
#include "support/lock.h"

/* A snapshot is an array of words: for each group, what read() gives for it. */
enum { WORD_HEALTH, WORD_ENABLED, WORD_RUNNING, WORD_COUNTS };
/* WORD_HEALTH is the group's size, as read() leaves it, or one of these. */
#define HEALTH_EVICTED UINT64_C(0) /* pinned, but lost its counters; the other words are void */
#define HEALTH_WAITING UINT64_MAX  /* known to be off the PMU */

/* One kernel event, on all of its group's targets. */
struct counter {
  struct perf_event_attr attr;
  user_page *page;
  unsigned group;
  unsigned word;         /* of its count in a snapshot */
  bool from_rusage;      /* a switch count that perf withholds from this user */
  bool is_claimed;       /* by a name that is no formula; operands may still share it */
  bool armed;            /* for overflow, which then owns the page */
  bool was_paused;       /* since the last reset, for overflowing too often */
  struct tare_slot slot; /* while the cache is valid; `bias` gives the kernel's own count */
  uint64_t floor;        /* of a clock: the most that the cache has given out */
};

/* How the cache gives a group's counts. */
enum group_mode {
  GROUP_UNCACHED, /* it does not; read() does */
  GROUP_LIVE,     /* from the hardware counters */
  GROUP_WAITING,  /* off the PMU, so the counts stand still */
  GROUP_QUIET     /* software events that follow from the clock until the next switch */
};

/* Counters that the kernel puts on the PMU together. */
struct group {
  const struct pmu *pmu;
  struct counter *counters;
  unsigned size;
  unsigned word; /* of its first word in a snapshot */
  int *fds;      /* `size` for each target, the leader first */
  size_t target_count;
  bool mapped;
  bool has_rusage;
  bool is_topdown; /* led by Intel's slots counter */
  enum group_mode mode;
  const char *path_reason; /* if it is not mapped */
};

/* In place of a counter on a type of core that none of the set's CPUs has. */
#define NO_COUNTER UINT_MAX

/* One name in the user's list. */
struct value {
  struct event *event;
  unsigned *counters;    /* the counter for each of the event's encodings */
  unsigned word;         /* of its count in a snapshot, if the set is plain */
  uint64_t uncounted_ns; /* time that tare_accumulate() has yet to estimate */
  bool total_is_missing; /* after the last tare_accumulate(); the fast one would add to it */
  bool is_loose;         /* a formula whose operands do not fit in one group */
  double remainder;      /* what rounding has kept from tare_accumulate()'s total */
};

/* What the pages said at `tick`. It holds for as long as none of their locks changes. */
struct cache {
  bool valid;
  bool has_clock;
  uint64_t tick;
  struct tick_rate rate;
  uint64_t *snapshot; /* the times at `tick` */
};

struct set {
  struct lock lock; /* held by all but the fast calls */
  uintptr_t owner;  /* the counted thread's identity; 0 in other scopes, and once it has ended */
  bool lent;        /* whether the baseline is in the hot part; see gate.h */
  bool mapped;      /* whether any group is */
  bool plain;       /* whether each value is one counter's count */
  unsigned word_count, group_count, value_count, counter_count;
  struct group *groups;
  struct value *values;
  struct counter *counters;
  uint64_t *base, *end, *scratch;
  struct cache cache;
  struct tare_statistics statistics;

  bool enabled;       /* as the kernel sees it: running or parked */
  bool awaits_exec;   /* the kernel will do the first enabling */
  bool uses_hardware; /* has core events */
  bool watchdog;      /* the NMI watchdog holds a counter */
  unsigned visitors;  /* other threads that are using the descriptors */
  struct tare_options options;
  struct event_list events;
  uint64_t *words; /* the memory of all four snapshots */
  char *map_failure;
  size_t hot_size;
  pid_t thread_id;
  struct counted_thread *thread;
  struct set *next_of_thread;
  struct overflow *overflow; /* or NULL */
  int exec_witness;          /* a descriptor; see exec_witness.h */
  bool has_exec_witness;
};

enum set_state {
  SET_FORKED = 0, /* what a forked child finds */
  SET_NEW,
  SET_STARTING, /* only a signal handler sees this: all values are 0 */
  SET_RUNNING,
  SET_STOPPED,
  SET_STOPPED_FAST /* as SET_STOPPED, but `end` has yet to be worked out from the hot part */
};

/* The hot part, which the user's handle points to. It fills pages that a fork wipes, and the
 * `struct set` lies just before them. Two events take two cache lines. */
struct tare_set {
  volatile uintptr_t gate;
  struct tare_set **parking; /* the thread's one place for a parked set */
  uint64_t base_tick;        /* of the last fast start or reset; 0 if `base` has the times */
  uint64_t last_tick;        /* of the last fast stop, or the last clock value given out */
  uint64_t cache_tick;
  uint64_t scaled_ns; /* the cache's tick rate, and how long that holds */
  int64_t *finals;    /* a count for each slot, from the last fast stop */
  uint32_t window;
  uint8_t state; /* enum set_state */
  bool fenced;
  bool has_clock;
  bool ticks_are_cycles; /* a copy, which spares the fast calls a page */
  alignas(TARE_SLOTS_OFFSET) struct tare_slot slots[]; /* then the finals */
};
_Static_assert(offsetof(struct tare_set, slots) == TARE_SLOTS_OFFSET, "the inline read's layout");

/* Whether arch_cycles() gives the tick. Asking first keeps the other clock's call, and so a stack
 * frame, out of the inline forms. Only for a set whose gate is open. */
static inline bool tick_is_inline(const struct tare_set *hot) {
#ifdef ARCH_ARM64
  (void)hot;
  return true;
#else
  return hot->ticks_are_cycles;
#endif
}

static inline struct set *set_of(const struct tare_set *hot) {
  return (struct set *)hot - 1;
}

static inline struct tare_set *hot_of(const struct set *set) {
  return (struct tare_set *)(set + 1);
}

/* For what the counted thread's fast calls write while another thread may be reading. Volatile is
 * as good as relaxed here, and unlike it lets GCC fold the offset into the instruction. */
#if defined(__clang__) || defined(__SANITIZE_THREAD__) || !defined(TARE_HAS_USER_READ)
#define SHARED_LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define SHARED_STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELAXED)
#else
#define SHARED_LOAD(place) (*(const volatile __typeof__(place) *)&(place))
#define SHARED_STORE(place, value) ((void)(*(volatile __typeof__(place) *)&(place) = (value)))
#endif

static inline bool set_is_callers(const struct set *set) {
  return SHARED_LOAD(set->owner) == thread_identity();
}

static inline bool set_is_running(const struct set *set) {
  return SHARED_LOAD(hot_of(set)->state) == SET_RUNNING;
}

#endif
