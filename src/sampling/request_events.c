#include "sampling/request_events.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "counters/request_set.h"
#include "events/lists/list.h"
#include "sampling/workloads.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/text.h"

struct event_check {
  struct request_events *events;
  int error;
  char message[ERROR_TEXT_SIZE];
};

/* The names are never longer than the list that holds them. */
static int take_names(struct request_events *events) {
  struct event_list list;
  int error = event_list_parse(&list, events->list, false);
  if (!error && list.count > MAX_REQUEST_EVENTS)
    error = fail(-E2BIG, "cannot count %zu events for each request: the limit is %d. Name fewer.",
                 list.count, MAX_REQUEST_EVENTS);
  char *end = events->names;
  for (size_t i = 0; !error && i < list.count; i++) {
    if (strchr(list.events[i].name, '\n'))
      error = fail(-EINVAL, "cannot count \"%.200s\": put a comma between two names.",
                   list.events[i].name);
    end = stpcpy(stpcpy(end, i ? "\n" : ""), list.events[i].name);
  }
  events->count = error ? 0 : (uint32_t)list.count;
  event_list_free(&list);
  return error;
}

/* Reads that take a call are timed by the thread, which leaves out its looks at the clock. */
static double time_read(struct tare_set *set) {
  enum { BATCHES = 5, READS = 64 };
  int64_t values[MAX_REQUEST_EVENTS];
  double least = 1e9;
  for (int batch = 0; batch < BATCHES; batch++) {
    uint64_t start = ticks_clock_ns();
    for (int i = 0; i < READS; i++)
      if (request_set_is_inline(set))
        tare_read(set, values);
      else
        ticks_now();
    least = smaller(least, (double)(ticks_clock_ns() - start) / READS);
  }
  return least;
}

static int try_events(struct request_events *events, struct workloads *workloads) {
  /* Two, and as much again for logging the values and for the marks' longer way. */
  const double reads_a_request = 4;
  struct tare_set *set;
  int count = request_set_open(&set, events->list);
  if (count == -ENOSPC)
    return fail(count,
                "cannot count these %u events for each request: there are too few counters to "
                "count them at once. Name fewer.",
                events->count);
  if (count < 0) return count;
  events->reads_ns = reads_a_request * time_read(set);
  double counted_ns = workload_time(workloads, WORKLOAD_SWITCH, NULL).ns;
  tare_close(set);
  events->switch_ns = larger(counted_ns - workload_time(workloads, WORKLOAD_SWITCH, NULL).ns, 0);
  return 0;
}

/* On a thread of its own, so that the caller's affinity and sets are left alone. */
static void *run_event_check(void *context) {
  struct event_check *event_check = context;
  struct workloads workloads;
  if ((event_check->error = workloads_begin(&workloads))) return NULL;
  event_check->error = try_events(event_check->events, &workloads);
  if (event_check->error) TEXT_JOIN(event_check->message, tare_last_error());
  workloads_end(&workloads);
  return NULL;
}

static int check_options(const struct tare_sampler_options *options) {
  if (options->probes)
    return fail(-EINVAL,
                "cannot count events for requests that probes find: only a thread that calls "
                "tare_request_begin() reads its counters. Leave out the events or the probes.");
  if (!(options->flags & TARE_SAMPLE_MARKS))
    return fail(
        -EINVAL,
        "cannot count events for each request without request marks. Record the marks too.");
  if (strnlen(options->request_events, MAX_REQUEST_LIST) == MAX_REQUEST_LIST)
    return fail(-E2BIG, "the list of events for each request is over the limit of %d bytes.",
                MAX_REQUEST_LIST - 1);
  return 0;
}

int request_events_choose(struct request_events *events,
                          const struct tare_sampler_options *options) {
  if (!options->request_events) return 0;
  int error = check_options(options);
  if (error) return error;
  TEXT_JOIN(events->list, options->request_events);
  if ((error = take_names(events))) return error;
  struct event_check event_check = {events, -EAGAIN,
                                    "no thread could start to try the events for requests."};
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  sigdelset(&all, SIGSEGV), sigdelset(&all, SIGILL); /* by which a read learns of revoked access */
  pthread_sigmask(SIG_SETMASK, &all, &before);
  error = pthread_create(&thread, NULL, run_event_check, &event_check);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (!error) pthread_join(thread, NULL);
  return event_check.error ? fail(event_check.error, "%s", event_check.message) : 0;
}
