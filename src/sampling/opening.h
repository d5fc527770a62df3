/* An opening is one event at one period, with its descriptors for all of a program's threads or for
 * all CPUs. */
#ifndef TARE_SAMPLING_OPENING_H
#define TARE_SAMPLING_OPENING_H

#include "kernel/targets.h"
#include "sampling/decode.h"
#include "sampling/rings.h"
#include "sampling/source.h"

struct opening {
  struct open_source *events;
  size_t count, capacity;
  size_t per_thread;
  uint64_t first_id, last_id; /* the kernel numbers events in the order of opening */
  bool counts_losses, is_pinned;
  struct record_layout layout;
};

struct opening_place {
  const struct targets *threads; /* NULL for whole CPUs */
  const struct rings *rings;     /* NULL for an event that only counts, on any CPU */
  bool inherit, on_exec;
  bool skips_forbidden; /* threads that this user may not watch, such as a setuid child's */
};

/* Opens it disabled. Returns 0, or fail() with nothing left open. */
int opening_open(struct opening *opening, const struct sample_sources *given,
                 struct opening_place place, const char *name);

static inline bool opening_has_id(const struct opening *opening, uint64_t id) {
  return id >= opening->first_id && id <= opening->last_id && opening->first_id;
}

/* Disables one and enables the other, event by event. Either may be NULL. Returns 0, or
 * fail() after doing all that it could. */
int opening_hand_over(const struct opening *from, const struct opening *to);

struct opening_counts {
  uint64_t value, enabled_ns, running_ns, lost;
  bool was_evicted; /* a pinned event found no counter, and stopped */
  bool is_partial;  /* an event could not be read */
};

/* The sum over all threads, later and ended ones included. It also flushes a batch of PEBS. */
struct opening_counts opening_read(const struct opening *opening);

/* Its ids and layout stay, for the records that are still in the rings. */
void opening_close(struct opening *opening);

#endif
