/* A call each time that an event has occurred so many more times.
 *
 *   uint64_t periods[] = {1000000, 0};
 *   struct tare_overflow_options overflow = {sizeof overflow, periods, 2, on_overflow, NULL};
 *   tare_open_with_overflow(&set, "cycles,instructions", NULL, &overflow);
 *
 * The set counts as any other does, and its totals are not disturbed. To record where a program
 * spends its time, <tare/sample.h> costs less: it takes no signal. */
#ifndef TARE_OVERFLOW_H
#define TARE_OVERFLOW_H

#include <signal.h>

#include "tare.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The counted thread must not block this signal. A handler that the program installed earlier
 * still gets the ones that are not overflows. By default it is ignored, and it never queues up, so
 * it cannot kill a thread that blocks it or a program that has just called exec. */
#define TARE_OVERFLOW_SIGNAL SIGURG

struct tare_overflow {
  size_t size;
  struct tare_set *set;
  int64_t index;    /* of the event in the list */
  uint64_t address; /* of the user-mode instruction at the overflow, or soon after it */
  uint64_t missed;  /* overflows of the event that got no call, as the signal was long blocked */
  void *context;    /* the signal's ucontext_t */
  void *data;       /* from the options */
};

/* Runs on the counted thread, in a signal handler. It may read the set. It may also stop, reset and
 * start it, which give -EBUSY if the signal interrupted another call on the set. */
typedef void (*tare_overflow_handler)(const struct tare_overflow *overflow);

struct tare_overflow_options {
  size_t size;             /* sizeof(struct tare_overflow_options) */
  const uint64_t *periods; /* one for each name in the list; 0 for no calls */
  size_t period_count;
  tare_overflow_handler handler;
  void *data;
};

/* tare_open() for the thread scope, with overflow. An event with a period must be countable, and
 * not a formula. The set never parks, and each tare_start() begins the periods anew.
 *
 * Past kernel.perf_event_max_sample_rate the kernel pauses an event, and since Linux 6.16 the
 * others of its group. Their values are then not counted until the next start or reset. */
TARE_API int tare_open_with_overflow(struct tare_set **set, const char *events,
                                     const struct tare_options *options,
                                     const struct tare_overflow_options *overflow);

#ifdef __cplusplus
}
#endif

#endif
