/* From a list of names to what the kernel must count. Nothing here opens an event. */
#ifndef TARE_EVENTS_EVENT_H
#define TARE_EVENTS_EVENT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

#include "events/pmu.h"

/* One kernel event. `attr` says what to count and in which modes, not how to read it. */
struct encoding {
  struct perf_event_attr attr;
  const struct pmu *pmu;
};

/* One name. Its value is the sum of its encodings' counts, and those of one PMU share a group. */
struct event {
  char *name; /* as written, less surrounding space */
  const char *unit;
  struct encoding *encodings;
  size_t encoding_count;
  unsigned braces; /* the same nonzero number for the events in one pair of braces */
  int error;       /* a negative errno if it cannot be counted */
  char *cause;     /* then the cause and remedy, without a full stop */
  bool unknown;    /* the fault is in the name, not in the machine */
};

struct event_list {
  struct event *events;
  size_t count;
};

/* Returns 0 or fail(). A bad name is no failure here: it gives an event with an error. Without
 * `with_kernel`, an event with neither :u nor :k counts user mode. Free the list either way. */
int event_list_parse(struct event_list *list, const char *text, bool with_kernel);

void event_list_free(struct event_list *list);

/* Fills in the rest of an event from its name and its braces' modifiers. Returns 0 or fail(). */
int event_resolve(struct event *event, const char *outer_modifiers, bool with_kernel);

/* Records that the event cannot be counted. Returns 0, or fail() if memory ran out. */
int event_refuse(struct event *event, int error, const char *cause);

#endif
