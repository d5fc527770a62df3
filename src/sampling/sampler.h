/* A sampler's state. sampler.c opens and closes it, drain.c empties it, and tuning.c steers it. */
#ifndef TARE_SAMPLING_SAMPLER_H
#define TARE_SAMPLING_SAMPLER_H

#include "sampling/budget.h"
#include "sampling/collector.h"
#include "sampling/mechanism.h"
#include "sampling/stream.h"

/* An event whose period can change. A new period does not reach the copies that threads have
 * inherited, so the event is opened anew instead. Each sample's id then gives its exact weight. */
struct tunable {
  struct sources sources;
  struct stream current, retired;
  uint32_t sample_kind;
  uint64_t retired_events;
};

enum sampler_state { SAMPLER_OPEN, SAMPLER_RUNNING, SAMPLER_STOPPED, SAMPLER_DRAINED };

struct tare_sampler {
  struct tare_sampling sampling;
  struct mechanism mechanism;
  enum sampler_state state;
  pid_t owner;
  uint64_t mark_capacity;

  struct family family;
  struct rings rings;
  struct tunable samples, faults;
  struct stream side_band, counter;
  struct collector collector;

  struct periods periods;
  struct steering steering;
  struct usage usage;
  uint64_t start_ns, stop_ns, periods_since_ns, next_tidying_ns;
  uint64_t own_cpu_ns; /* the draining thread's, when last read */
  uint64_t interrupts_seen, retired_losses, ring_losses, skipped_samples;
  bool periods_are_new;
  int wait_ms;

  struct timeline timeline;
  struct sink sink;
  struct cpu_ring *ring; /* the one being drained */
  struct decoded decoded;
  struct ring_scratch scratch;
};

/* Checks a caller's options, and fills in the defaults. Returns 0 or fail(). */
int sampler_copy_options(struct tare_sampler_options *options,
                         const struct tare_sampler_options *given);

/* Fills in all that does not depend on the period, the rings or the process. */
void sampler_describe(const struct mechanism *mechanism, struct tare_sampling *sampling);

/* Roughly what a sample takes in a ring. */
double sampler_sample_bytes(const struct tare_sampler *sampler);

/* As tare_sampler_open(), for options that have been checked. */
int sampler_open(struct tare_sampler **result, const struct tare_sampler_options *options,
                 bool may_calibrate);

/* Calls `open` on the program's threads until no new one has begun meanwhile, as that may or may
 * not have inherited the events. `open` first closes what an earlier call left. */
int sampler_on_threads(struct tare_sampler *sampler, int attempts,
                       int (*open)(struct tare_sampler *, struct stream_place, void *),
                       void *context);

int tunable_open(const struct tare_sampler *sampler, const struct tunable *tunable, uint64_t period,
                 struct stream_place place, struct stream *stream);

/* Returns 0, or fail() with the periods as they were. Drain between two changes. */
int sampler_set_periods(struct tare_sampler *sampler, struct periods periods);

/* Reads the counter, accounts for the span since the last call, and steers. */
void sampler_take_stock(struct tare_sampler *sampler);

uint64_t thread_cpu_ns(void);

#endif
