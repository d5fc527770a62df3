/* Performance counters that a program reads from inside itself.
 *
 *   struct tare_set *set;
 *   int64_t values[2];
 *   if (tare_open(&set, "cycles,instructions", NULL) < 0) puts(tare_last_error());
 *   tare_start(set);
 *   work();
 *   tare_stop(set, values);
 *   tare_close(set);
 *
 * A call that fails returns a negative errno, and tare_last_error() says why. */
#ifndef TARE_TARE_H
#define TARE_TARE_H

#include <stddef.h>
#include <stdint.h>

#define TARE_VERSION "0.1.0"
#define TARE_VERSION_MAJOR 0
#define TARE_VERSION_MINOR 1
#define TARE_VERSION_PATCH 0
#define TARE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Events that are counted together, with one value for each name in the list. */
struct tare_set;

/* The most names in one list, and the longest list in bytes. */
#define TARE_MAX_EVENTS 256
#define TARE_MAX_LIST_LENGTH 65536

/* Stands in for a value that was not counted. */
#define TARE_MISSING INT64_MIN

/* Bits in the positive result of a call that gives values. 0 means that every value is exact. */
enum tare_result {
  TARE_SOME_ESTIMATED = 1,   /* scaled up from part of the time, or with errata */
  TARE_SOME_NOT_COUNTED = 2, /* TARE_MISSING; tare_details() has the cause */
  TARE_SOME_ROUNDED = 4      /* a ratio or an energy, say; tare_detail.real has the fraction */
};

/* Whose work is counted. */
enum tare_scope {
  /* The calling thread. Only this scope is read without entering the kernel. Any thread may read
   * or close the set, but only the counted one may start, stop, reset or accumulate it. */
  TARE_SCOPE_THREAD = 0,
  /* The calling thread, and the threads that it starts after tare_open(). */
  TARE_SCOPE_INHERIT = 1,
  /* Every present and later thread of process `pid`; 0 is the caller's own. */
  TARE_SCOPE_PROCESS = 2,
  /* The one thread whose kernel id is `pid`, in any process. */
  TARE_SCOPE_TASK = 3,
  /* Whatever runs on `cpus`. */
  TARE_SCOPE_CPU = 4
};

/* Bits of tare_options.flags. */
enum tare_flag {
  /* Finish earlier instructions before a read, and hold later ones back (lfence, isb). */
  TARE_FENCED = 1 << 0,
  /* Give the hardware back at each stop. TARE_STOP=disable sets this for every set. */
  TARE_NO_PARKING = 1 << 1,
  /* Read by read(), even where a faster path exists. */
  TARE_SYSCALL_READS = 1 << 2,
  /* Fail rather than fall back to read(). */
  TARE_REQUIRE_FAST = 1 << 3,
  /* Fail unless every event can be counted. */
  TARE_REQUIRE_ALL = 1 << 4,
  /* Open even if names are unknown or no event can be counted. Such values are not counted. */
  TARE_ALLOW_MISSING = 1 << 5,
  /* Count kernel mode as well, for events with neither :u nor :k. */
  TARE_WITH_KERNEL = 1 << 6,
  /* Count child processes as well, in the inherit and process scopes. In the task scope, count the
   * threads and processes that the thread starts. */
  TARE_WITH_CHILDREN = 1 << 7,
  /* In the process and task scopes, the first start takes effect at the target's next exec. */
  TARE_START_ON_EXEC = 1 << 8,
  /* Fail with -ENOSPC if the events would have to take turns on the counters. */
  TARE_NO_MULTIPLEXING = 1 << 9,
  /* The same, and go ahead of other users' events that take turns. A set that still finds no
   * counters is not counted until its next start. */
  TARE_PINNED = 1 << 10,
  /* In the process scope, count only the threads that exist at tare_open(). */
  TARE_NO_INHERIT = 1 << 11,
  /* In the CPU scope, count only a cgroup and those below it. `pid` is then a descriptor of its
   * directory, which may be closed after tare_open(). */
  TARE_IN_CGROUP = 1 << 12,
  /* In the CPU scope, count an uncore or energy event only where `cpus` has the CPU that stands for
   * its socket. Otherwise such an event covers the whole machine. */
  TARE_ONLY_THESE_SOCKETS = 1 << 13,
  /* Tare the set: its values leave out the calls on it. Formulas are worked out from tared counts,
   * and a count that would go below zero is 0. Only for the thread scope. Each call costs more. */
  TARE_NET = 1 << 14,
  /* Take an event with errata at its word. Otherwise its value is an estimate, and the set's reads
   * are slower. */
  TARE_IGNORE_ERRATA = 1 << 15
};

/* Zero it and set `size`; zero is the default of every other field. */
struct tare_options {
  size_t size;      /* sizeof(struct tare_options) */
  uint64_t flags;   /* enum tare_flag */
  int32_t scope;    /* enum tare_scope */
  int32_t pid;      /* for the process and task scopes */
  const char *cpus; /* for the CPU scope: a list such as "0,4-7", or NULL for all */
};

enum tare_status { TARE_EXACT = 0, TARE_ESTIMATED = 1, TARE_NOT_COUNTED = 2 };

enum tare_path {
  TARE_PATH_NONE = 0,     /* the event is not open */
  TARE_PATH_RDPMC = 1,    /* x86-64, in user mode */
  TARE_PATH_MRS = 2,      /* arm64, in user mode */
  TARE_PATH_SOFTWARE = 3, /* in user mode until the thread is next switched out */
  TARE_PATH_SYSCALL = 4   /* read() */
};

/* All that is known about one value. The strings are never NULL, and last until tare_close(). */
struct tare_detail {
  const char *name;        /* as written in the list */
  int64_t value;           /* what tare_read() gives */
  int64_t raw;             /* before scaling for coverage */
  double real;             /* the value in `unit`, or NaN if it was not counted */
  const char *unit;        /* "ns" for example, or "" for a plain count */
  uint64_t enabled_ns;     /* time for which the count was wanted */
  uint64_t running_ns;     /* time for which it was taken */
  double coverage;         /* the share of the time that was counted, 0 to 1 */
  int32_t status;          /* enum tare_status */
  int32_t path;            /* enum tare_path */
  const char *cause;       /* why the value is not exact, or "" */
  const char *path_reason; /* why it is read by this path */
  int64_t error;           /* the negative errno for which the event is not open, or 0 */
  double overhead;         /* what a start and a stop add, in `unit`; or NaN. See tare_details() */
};

/* How often a set has left its fast path. */
struct tare_statistics {
  size_t size;        /* sizeof(struct tare_statistics) */
  uint64_t refreshes; /* times that the kernel's pages were read anew */
  uint64_t retries;   /* refreshes that the kernel interrupted */
  uint64_t fallbacks; /* times that the retries ran out and read() was used */
};

/* Opens a comma-separated list of events, stopped. `options` may be NULL.
 *
 * An unknown name fails the call, and so does a list of which nothing can be counted. If only some
 * events cannot be counted here, the set opens, the result is TARE_SOME_NOT_COUNTED, and
 * tare_last_error() describes the first of them. On failure *set is NULL and nothing stays open. */
TARE_API int tare_open(struct tare_set **set, const char *events,
                       const struct tare_options *options);

/* Frees the set, running or not. NULL is allowed. No other call on the set may be under way. */
TARE_API int tare_close(struct tare_set *set);

/* Starts counting from zero. */
TARE_API int tare_start(struct tare_set *set);

/* Gives the counts since the last start or reset, or a stopped set's final counts. */
TARE_API int tare_read(struct tare_set *set, int64_t *values);

/* Sets the counts to zero. A running set runs on. */
TARE_API int tare_reset(struct tare_set *set);

/* Adds the counts to `totals` and resets them, losing nothing in between. If an event has had no
 * counter since the last call, a later call estimates that time. Until then, a total that is 0 is
 * set to TARE_MISSING. Ratios and rates do not add up, so their totals are TARE_MISSING. */
TARE_API int tare_accumulate(struct tare_set *set, int64_t *totals);

/* Stops counting and gives the final counts. `values` may be NULL. */
TARE_API int tare_stop(struct tare_set *set, int64_t *values);

/* Starts a stopped set again and keeps its counts. Its values, ratios included, then cover all the
 * time that it has run since the last start or reset. A new set starts from zero. In the thread
 * scope this needs TARE_NET. Without that flag, use tare_accumulate(), which is far cheaper. */
TARE_API int tare_resume(struct tare_set *set);

/* Like tare_read(), with a detail for each value. `detail_size` is sizeof(struct tare_detail).
 * Before the first start it gives names and paths, and nothing is counted.
 *
 * With TARE_NET, `overhead` has been taken out of the value. Otherwise it is still in, and is
 * measured once, when the counted thread first asks for the details of a stopped set with no
 * estimates. It is NaN until then, for ratios and rates, and outside the thread scope. */
TARE_API int tare_details(struct tare_set *set, struct tare_detail *details, size_t detail_size);

/* tare_details() and tare_reset() at one instant, for counting by intervals. */
TARE_API int tare_lap(struct tare_set *set, struct tare_detail *details, size_t detail_size);

/* Splits value `index` by the core types of a hybrid CPU, over the time that tare_details() covers.
 * Each detail's `name` is a type's PMU. Returns the number of types, and fills at most `capacity`
 * details. A CPU whose cores are alike has one type. A value with no core events has none. */
TARE_API int tare_split(struct tare_set *set, int index, struct tare_detail *details,
                        size_t detail_size, int capacity);

/* One trial: starts a set and stops it at once. Returns a negative errno to give up. */
typedef int tare_trial(void *context);

/* Measures the overhead of a wrapper, such as a binding, around tare_start() and tare_stop(). It
 * runs `trial` 30 times or more, with signals blocked. What the trials count becomes the set's
 * overhead, which TARE_NET takes out. The set must be stopped, and keeps its values. */
TARE_API int tare_measure_overhead(struct tare_set *set, tare_trial *trial, void *context);

/* The number of values in the set. */
TARE_API int tare_event_count(const struct tare_set *set);

/* Fills `statistics`, whose `size` the caller sets. */
TARE_API int tare_get_statistics(const struct tare_set *set, struct tare_statistics *statistics);

/* "rdpmc", "mrs", "software", "syscall" or "none". */
TARE_API const char *tare_path_name(int path);

/* The thing, cause and remedy of this thread's last failure. It lasts until the next one. */
TARE_API const char *tare_last_error(void);

/* The version of the library that is running. */
TARE_API const char *tare_version(void);

#ifdef __cplusplus
}
#endif

#include "fast_read.h"

#endif
