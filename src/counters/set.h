/* What a set is made of.
 *
 * tare never resets the kernel's counts, so they only grow. A copy of all of them at one moment is
 * a snapshot. A set's values are the difference between two snapshots. The first is the baseline,
 * `base`, from the last start or reset. The second is taken now, or is `end` if the set has
 * stopped. */
#ifndef TARE_COUNTERS_SET_H
#define TARE_COUNTERS_SET_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <tare/tare.h>

#include "counters/fault_ring.h"
#include "counters/hot.h"
#include "events/event.h"
#include "events/pmu.h"
#include "events/program.h"
#include "kernel/cpu_usage.h"
#include "kernel/targets.h"
#include "kernel/ticks.h"
#include "kernel/tripwire.h"
#include "kernel/user_page.h"
#include "support/hints.h"
#include "support/lock.h"

/* A snapshot is an array of words: the number of breaks so far (see breaks.h), and then for each
 * group what read() gives for it. */
enum { WORD_BREAKS, FIRST_GROUP_WORD };
enum { WORD_HEALTH, WORD_ENABLED, WORD_RUNNING, WORD_COUNTS };
/* WORD_HEALTH is the group's size, as read() leaves it, or one of these. */
#define HEALTH_EVICTED UINT64_C(0) /* it has lost its counters; the other words are void */
#define HEALTH_WAITING UINT64_MAX  /* known to be off the PMU */

/* One kernel event, on all of its group's targets. */
struct counter {
  struct perf_event_attr attr;
  user_page *page;
  struct fault_ring ring; /* of a count of faults */
  unsigned group;
  unsigned word;    /* of its count in a snapshot */
  unsigned input;   /* of the set's form */
  bool from_rusage; /* a switch count that perf withholds from this user */
  bool is_claimed;  /* by a name that is no formula; operands may still share it */
  bool armed;       /* for overflow, which then owns the page */
  bool was_paused;  /* since the last reset, for overflowing too often */
  bool has_overhead;
  int64_t overhead;      /* overhead.c; with TARE_NET, only what a wrapper adds */
  struct tare_slot slot; /* while the cache is valid; `bias` gives the kernel's own count */
  uint64_t floor;        /* of a clock: the most that the cache has given out */
};

/* How the cache gives a group's counts. */
enum group_mode {
  GROUP_UNCACHED, /* it does not; read() does */
  GROUP_LIVE,     /* it is counting, and user mode can follow */
  GROUP_WAITING   /* it is off the PMU, so the counts stand still */
};

/* Counters that the kernel puts on the PMU together. */
struct group {
  const struct pmu *pmu;
  const struct count_source *source;
  struct counter *counters;
  unsigned size;
  unsigned word; /* of its first word in a snapshot */
  int *fds;      /* `size` for each target, the leader first */
  size_t target_count;
  bool is_topdown; /* led by Intel's slots counter */
  bool mapped;     /* it has what the cache needs; else `path_reason` says why not */
  const char *path_reason;
  unsigned revocations; /* arch_revocations() when it was mapped */
  enum group_mode mode;
  bool is_held;       /* disabled on purpose while the set runs */
  bool has_lost_copy; /* since the last start; see reference_clock.h */
  int64_t lag_ns;     /* of its enabled time behind the reference clock's, at that start */
  bool has_origin;
  uint64_t origin_ns; /* its enabled time at a moment that is the same for the set's groups */
};

/* In place of a counter on a type of core that none of the set's CPUs has. */
#define NO_COUNTER UINT_MAX

/* One name in the user's list. */
struct value {
  struct event *event;
  unsigned *counters;    /* the counter for each of the event's encodings */
  uint64_t uncounted_ns; /* time that tare_accumulate() has yet to estimate */
  bool total_is_missing; /* after the last tare_accumulate() */
  bool is_loose;         /* a formula whose operands do not fit in one group */
  double remainder;      /* what rounding has kept from tare_accumulate()'s total */
};

/* This and the next four are the parts of a form; see form.h. */
struct input {
  unsigned counters[MAX_CORE_TYPES], count;
  unsigned words[MAX_CORE_TYPES]; /* of their counts in a snapshot */
  unsigned lead; /* the counter that the slot reads while the baseline is lent; see gate.c */
};

/* What to do after a term has been added to the running sum. With neither of the first two, the sum
 * is a finished value. These are bits, because bits are the cheapest to test. */
enum {
  TERM_CONTINUES = 1,
  TERM_IS_SPECIAL = 2, /* with one of the next three */
  TERM_ENDS_DIVIDEND = 4,
  TERM_ENDS_DIVISOR = 8,
  TERM_IS_MISSING = 16, /* it stands for a value that is never counted */
  TERM_IS_LAST = 32
};

struct term {
  int64_t factor;
  uint32_t input, flags;
};

enum form_kind {
  FORM_NONE,         /* the values need more than counts, and take the general path */
  FORM_IDENTITY,     /* the values are the inputs */
  FORM_SOME_MISSING, /* the same, with values that are never counted among them */
  FORM_SUMS,         /* each value is the sum of the next few inputs */
  FORM_TERMS,
  FORM_PROGRAMS
};

struct form {
  enum form_kind kind;
  int result; /* the bits of enum tare_result that values from the terms have */
  const struct term *terms;
  unsigned term_count;
  uint64_t limit; /* the terms hold for counts and sums below this power of two */
  unsigned first_missing,
      later_missing; /* a value that is never counted, and how many more there are */
  struct input *inputs;
  /* Inputs past the used ones stand for groups that no value needs, whose locks still matter. */
  unsigned input_count, used_inputs;
  bool scales;          /* scaling each input by its own times gives what the general path gives */
  bool may_stand_still; /* some input does not count on every type of core, or is not used */
  bool adds_whole;      /* no value that adds up has a fraction to carry over */
  struct tare_slot *scaled_slots; /* room for a loan that needs scaling, an item for each input */
  struct input_times *input_times;
};

/* What the pages said at `tick`. It holds for as long as none of their locks changes. */
struct cache {
  bool is_used; /* some group is mapped */
  bool valid;
  bool has_every_group;
  bool is_unfit; /* for a loan, as gate.c has found since the last refresh or new baseline */
  bool has_clock;
  uint64_t tick;
  struct tick_rate rate;
  uint64_t *snapshot; /* the times at `tick`, and the bias of each counter's slot */
  struct tare_statistics statistics;
};

/* The thread that a set of the thread scope counts. All zero in other scopes. */
struct owner {
  uintptr_t identity; /* 0 once the thread has ended */
  pid_t thread_id;
  struct counted_thread *thread;
  struct counter_set *next; /* of the thread's sets */
};

/* See breaks.h. */
struct breaks {
  uint64_t count;
  struct tripwire tripwire;
  pid_t opener;    /* outside the thread scope */
  bool is_dead;    /* no interval will be whole again */
  bool has_asked;  /* the last look made system calls */
  bool is_fresh;   /* there has been no look since the set was enabled */
  bool is_stalled; /* at the last look, from which the rest is too */
  uint64_t tick, scaled_ns, refreshes;
  uint64_t enabled_ns; /* or 0 */
};

/* See cpu_time_check.h. */
struct cpu_time_check {
  pid_t thread;          /* 0 in the thread and CPU scopes, which have no such check */
  bool follows_children; /* the set counts every child that this process starts */
  /* The rest is of the last start. */
  bool has_base, has_children, base_may_lag;
  struct child_list earlier;       /* which the set may not count */
  struct cpu_usage base, own_base; /* with the children, if it has them, and without */
  int64_t base_enabled_ns;
  int64_t known_ns; /* of what is missing: it has been reported */
};

/* A stopped set's values, while overhead.c makes trials on it. */
struct kept_counts {
  uint64_t *base, *end;
  enum set_state state;
};

/* Whether the NMI watchdog holds a counter. */
enum watchdog { WATCHDOG_UNKNOWN, WATCHDOG_OFF, WATCHDOG_ON };

struct counter_set {
  /* Written while the set is opened, and then fixed. */
  struct tare_options options;
  struct event_list events; /* its arena holds the set's smaller arrays too */
  struct value *values;
  struct group *groups;
  struct counter *counters;
  unsigned value_count, group_count, counter_count, word_count;
  bool uses_hardware;           /* has core events */
  int exec_check;               /* a descriptor, or -1; see exec_check.h */
  struct group reference_clock; /* with no targets, if none is needed; see reference_clock.h */
  struct overflow *overflow;    /* or NULL */
  struct form form;
  /* fast_reader_for(). The fast reads fall back on the general path, which uses gate.c. So gate.c
   * cannot include them, and calls this instead. */
  tare_reader *(*choose_reader)(const struct counter_set *set, bool has_mixed_slots);

  struct lock lock;     /* held by all but the fast calls, and guards what follows */
  bool is_shut;         /* meter.c: the gate is never to open again */
  struct owner owner;   /* thread.c */
  struct cache cache;   /* cache.c */
  struct breaks breaks; /* breaks.c */
  struct cpu_time_check cpu_time_check; /* cpu_time_check.c */
  uint64_t *base, *end, *scratch;       /* access.c, and gate.c as it takes a loan back */
  unsigned observers;                   /* access.c: other threads that are using the descriptors */
  const struct kept_counts *kept_counts; /* overhead.c: what observers see, or NULL */
  bool was_tried;                        /* overhead.c */
  uint8_t watchdog;                      /* details.c: enum watchdog */
};

/* The set lies just before its hot part, in memory that a fork keeps. */
static inline struct counter_set *set_of(const struct tare_set *hot) {
  return (struct counter_set *)loan_of(hot) - 1;
}

static inline struct tare_set *hot_of(const struct counter_set *set) {
  return (struct tare_set *)((struct loan *)(set + 1) + 1);
}

static inline enum set_state state_of(const struct counter_set *set) {
  return SHARED_LOAD(hot_of(set)->state);
}

static inline bool set_is_callers(const struct counter_set *set) {
  return SHARED_LOAD(set->owner.identity) == thread_identity();
}

static inline const struct group *group_of(const struct counter_set *set, unsigned counter) {
  return &set->groups[set->counters[counter].group];
}

/* Whether the group stands still while its thread is on another type of core. */
static inline bool group_follows_thread(const struct counter_set *set, const struct group *group) {
  return group->pmu->one_of_core_types && set->options.scope != TARE_SCOPE_CPU;
}

#endif
