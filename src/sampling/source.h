/* A sampled event on one PMU, and how it is opened. A hybrid CPU has one for each type of core. */
#ifndef TARE_SAMPLING_SOURCE_H
#define TARE_SAMPLING_SOURCE_H

#include "events/event.h"
#include "kernel/targets.h"

struct sample_source {
  struct perf_event_attr attr;
  const char *cpus; /* NULL for all */
  bool on_core;
  bool needs_companion; /* Golden Cove tells a load's source only while mem-loads-aux counts */
};

struct sample_sources {
  struct sample_source items[MAX_CORE_TYPES];
  size_t count;
};

struct open_source {
  int fd;
  int companion; /* leads the group, and is always on; or -1 */
};

/* Returns 0, or the kernel's error with nothing left open. */
int source_open(const struct sample_source *source, struct target target,
                struct open_source *opened);
void source_close(struct open_source opened);

/* What opening a source shows. */
struct open_result {
  int error;
  bool user_reads, converts_time;
};

enum try_place {
  ON_THREAD,
  /* On a CPU if that works. An event on any thread makes all of the machine's switches costlier,
   * until a second after it is closed. */
  RATHER_ON_CPU
};

/* Also finds out whether it needs a companion. */
struct open_result source_try_open(struct sample_source *source, enum try_place place);

#endif
