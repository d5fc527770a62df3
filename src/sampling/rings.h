/* A ring for each CPU, which all of a sampler's events share, and the descriptor that they wake. */
#ifndef TARE_SAMPLING_RINGS_H
#define TARE_SAMPLING_RINGS_H

#include "kernel/ring.h"

/* The task that was running when a record was written. */
struct author {
  int32_t pid, tid;
  uint64_t time; /* 0 if it has none */
};

/* An idle event of the recorder's owns each ring, so that it outlasts threads and periods. */
struct cpu_ring {
  struct ring ring;
  int fd, cpu;
  uint64_t last_time; /* of the last record from it */
  uint64_t next_time; /* of the record at which a drain has stopped for now */
  struct author last_exit;
};

struct rings {
  struct cpu_ring *items;
  size_t count;
  uint64_t bytes, watermark;
  bool monotonic, on_cpus;
  int epoll; /* stays while the rings come and go; -1 before the first open */
};

/* Opens them as the fields ask, but smaller if locked memory is short. A watermark of 0 is half.
 * Returns 0 or fail(). Close them either way. */
int rings_open(struct rings *rings);
void rings_close(struct rings *rings);

/* Closes the descriptor too. A forked child has no mappings, and shares the descriptor's list. */
void rings_free(struct rings *rings, bool is_owner);

/* Whether this user may open events on whole CPUs. */
bool rings_may_be_on_cpus(void);

#endif
