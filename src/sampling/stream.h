/* One event, opened on each thread and CPU, and the rings that all of a sampler's events share. */
#ifndef TARE_SAMPLING_STREAM_H
#define TARE_SAMPLING_STREAM_H

#include "kernel/ring.h"
#include "kernel/targets.h"
#include "sampling/decode.h"
#include "sampling/source.h"

/* An idle event of the recorder's owns each ring, so that it outlasts threads and periods. */
struct cpu_ring {
  struct ring ring;
  int fd, cpu;
  uint64_t last_time; /* of the last record from it */
};

struct rings {
  struct cpu_ring *items;
  size_t count;
  uint64_t bytes, watermark;
};

/* Takes smaller rings if locked memory is short. Returns 0 or fail(). Close them either way. */
int rings_open(struct rings *rings, uint64_t bytes, uint64_t watermark, bool monotonic);
void rings_close(struct rings *rings);

struct stream {
  struct open_source *events;
  size_t count, capacity;
  size_t per_thread;
  uint64_t first_id, last_id; /* the kernel numbers events in the order of opening */
  bool counts_losses, is_pinned;
  struct record_layout layout;
};

struct stream_place {
  const struct targets *threads;
  const struct rings *rings; /* NULL for an event that only counts, on any CPU */
  bool inherit, on_exec;
};

/* Opens it disabled. Returns 0, or fail() with nothing left open. */
int stream_open(struct stream *stream, const struct sources *given, struct stream_place place,
                const char *name);

static inline bool stream_has_id(const struct stream *stream, uint64_t id) {
  return id >= stream->first_id && id <= stream->last_id && stream->first_id;
}

/* Disables one and enables the other, event by event. Either may be NULL. Returns 0, or
 * fail() after doing all that it could. */
int stream_hand_over(const struct stream *from, const struct stream *to);

struct stream_counts {
  uint64_t value, enabled_ns, running_ns, lost;
  bool was_evicted; /* a pinned event found no counter, and stopped */
  bool is_partial;  /* an event could not be read */
};

/* The sum over all threads, later and ended ones included. */
struct stream_counts stream_read(const struct stream *stream);

/* Its ids and layout stay, for the records that are still in the rings. */
void stream_close(struct stream *stream);

#endif
