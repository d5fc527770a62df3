/* What the kernel must count for a list of names. */
#ifndef TARE_EVENTS_EVENT_H
#define TARE_EVENTS_EVENT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

#include "events/pmu.h"
#include "events/program.h"

/* One kernel event. `attr` says what to count and in which modes, not how to read it. */
struct encoding {
  struct perf_event_attr attr;
  const struct pmu *pmu;
  const char *name;                  /* as the formula or the list has it */
  const char *terms;                 /* pmu/.../, if only another machine's sysfs can encode it */
  const struct vendor_event *listed; /* what the vendor's list says of it, or NULL */
  double scale;                      /* one count in the event's unit */
  uint64_t known_work;               /* a bit of known_work.h for each name that uses it */
  uint16_t arm_code; /* if not 0, the PMU's own code to open in place of a generic one */
  bool is_amended;   /* the user's terms have changed what its name stands for */
  bool is_topdown;   /* Intel's slots, or a share of them, which counts only under a slots leader */
  bool most_precise; /* :P, for the highest attr.precise_ip that the PMU takes */
  bool is_unlisted;  /* sysfs leaves it out, though the PMU may have it: only counting tells */
  bool precise_only; /* a PEBS-only event: sampling it needs a nonzero attr.precise_ip */
};

enum { TOPDOWN_SLOTS = 0x400 }; /* the leader's config */

/* One name. `program` gives its value from its encodings' counts. */
struct event {
  char *name; /* as written, less surrounding space */
  const char *unit;
  struct encoding *encodings;
  size_t encoding_count;
  struct program program;
  int kind;                     /* enum tare_kind */
  bool is_formula;              /* not just one event, summed over like PMUs */
  unsigned braces;              /* the same nonzero number for the events in one pair of braces */
  const char *braces_modifiers; /* what follows them, or NULL */
  bool is_weak;                 /* :W, so its braces give way if they hold too much */
  int error;                    /* a negative errno if it cannot be counted */
  char *cause;                  /* then the cause and remedy, without a full stop */
  const char *doubt;            /* why its value is never exact, or NULL */
  bool unknown;                 /* the fault is in the name, not in the machine */
  bool absent;                  /* it has no definition for this CPU */
  const char *formula, *source; /* from its preset file, or NULL */
  const char *reduced;          /* these two are set by event_list_add_operands() */
  bool is_added;
};

struct event_list {
  struct event *events;
  size_t count;
  struct names *names; /* owns the PMUs, the encodings and the programs */
  bool expands_globs;  /* a glob gives an event for each tracepoint, and not one for their sum */
};

/* Records that the event cannot be counted. Returns 0, or fail() if memory ran out. */
int event_refuse(struct event *event, int error, const char *cause);

/* An encoding's attr, with a type and config that this kernel takes. */
struct perf_event_attr encoding_attr(const struct encoding *encoding);

/* What to open to count an encoding, less how it is grouped and read. */
struct perf_event_attr encoding_counting_attr(const struct encoding *encoding);

/* Whether two attrs count the same thing in the same modes. */
bool attr_counts_alike(const struct perf_event_attr *a, const struct perf_event_attr *b);

#endif
