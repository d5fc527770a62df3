/* Finds the best way to sample an event, by trying each. */
#ifndef TARE_SAMPLING_MECHANISM_H
#define TARE_SAMPLING_MECHANISM_H

#include "events/event.h"
#include "sampling/sink.h"
#include "sampling/source.h"

/* A flag beside enum tare_sample_flag: take plain overflow even where PEBS or IBS would work. */
#define SAMPLE_WITH_SKID (UINT64_C(1) << 63)

/* Unless a batch's size is chosen, samples come so seldom that filling one takes this long. */
#define LEAST_FILLING_NS 2e7

struct mechanism {
  struct event_list list;
  const char *name;
  struct sample_sources sampled;
  struct sample_sources
      counted; /* for the total; none if the event counts only while it is sampled */
  int kind;    /* enum tare_mechanism */
  int precision;
  uint64_t flags; /* those granted */
  uint64_t stack_bytes;
  uint64_t least_period;
  uint64_t batch_capacity; /* the records that fit before batched PEBS interrupts; else 0 */
  bool has_time, uses_scheduler_clock;
  bool hides_user_state; /* samples in the kernel lack the tag, or the code that entered it */
  bool needs_whole_cpus; /* the kernel does not take it on a thread */
};

/* Returns 0 or fail(). Free it either way. */
int mechanism_choose(struct mechanism *mechanism, const struct tare_sampler_options *options,
                     struct sink *sink);

void mechanism_free(struct mechanism *mechanism);

#endif
