/* A sampler's streams. Each is one event with one job, such as samples, page faults, context
 * switches or probes. This opens them, and changes them together. */
#ifndef TARE_SAMPLING_STREAMS_H
#define TARE_SAMPLING_STREAMS_H

#include "kernel/wake_trace.h"
#include "sampling/budget/span_cost.h"
#include "sampling/mechanism.h"
#include "sampling/opening.h"
#include "sampling/processes/family.h"
#include "support/error.h"

/* Threads inherit copies of an event, and a new period does not reach those. So the event is opened
 * anew for each period. A sample's event id then tells which period it had, and so its exact
 * weight. */
struct stream {
  struct tare_stream described;
  enum cost_part role;
  struct sample_sources sources; /* none if another stream's event writes its records */
  struct record_layout layout;
  struct opening current, retired, next;
  struct opening holder;        /* of a probe that is about to be closed */
  struct opening_counts closed; /* the sum of the earlier openings */
};

enum { MOST_STREAMS = ROLE_COUNT + 1 }; /* wakers have two */

struct streams {
  struct stream items[MOST_STREAMS];
  const struct tare_stream *described[MOST_STREAMS];
  size_t count;
  struct setting setting;
  struct rings rings;
  /* Stacks of waits have rings of their own, so that a flood of them costs no other records. */
  struct rings wait_rings;
  struct wake_trace wake_trace;
  char wait_refusal[ERROR_TEXT_SIZE]; /* why a stream of waits was given up, or "" */
  int idle_probe;                     /* above 0 while the probes are about to be closed */
  bool on_cpus;
  bool is_for_machine; /* every process is the program's */
  /* Threads that began while the events were being opened, and may not have inherited them all. */
  struct targets late_threads;
};

/* Lists the streams that the mechanism and its flags call for, all closed. Returns a setting in
 * which they are all open, with periods of 1. */
struct setting streams_choose(struct streams *streams, const struct mechanism *mechanism,
                              const struct tare_probes *probes, bool is_for_one_thread);

static inline bool is_probe(enum cost_part role) {
  return role == PART_BEGINS || role == PART_ENDS;
}

static inline bool is_about_waits(enum cost_part role) {
  return role == PART_WAITS || role == PART_WAKERS;
}

/* NULL if there is none. */
struct stream *streams_find(struct streams *streams, enum cost_part role);

/* A bit for each that is open. */
uint64_t streams_open_bits(const struct streams *streams);

const struct record_layout *streams_layout_of(const struct streams *streams, uint64_t event_id);

struct stream_change {
  struct setting setting;
  bool renews_all; /* and not only those whose period changes */
  bool inherit, on_exec, is_first;
};

/* Opens what the change needs, disabled, beside what is open. Returns 0, or fail() with nothing
 * changed. A stream of waits that does not open is given up for good, and its share becomes 0. */
int streams_prepare(struct streams *streams, struct family *family, struct stream_change change);

/* Puts that in the place of what was open, and closes what is no longer wanted. Returns 0, or
 * fail() after doing all that it could. The main rings stay. */
int streams_commit(struct streams *streams, struct stream_change change);

/* Disables all. Returns 0 or fail(). */
int streams_disable(const struct streams *streams);

/* Closes the probes, which cost the program even while they are disabled. */
void streams_take_probes_out(struct streams *streams);

/* The sum over all of a stream's openings. */
struct opening_counts stream_read(const struct stream *stream);

void streams_free(struct streams *streams, bool is_owner);

#endif
