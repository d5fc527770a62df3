#include "sampling/calibration.h"

#include <errno.h>

#include "sampling/cost_store.h"
#include "sampling/sampler.h"
#include "support/error.h"
#include "support/sized.h"

int calibration_get(const struct tare_sampling *sampling, int flags, struct tare_costs *costs) {
  if (flags & TARE_COSTS_STORED && calibration_load(sampling, costs)) return TARE_COSTS_STORED;
  enum {
    LAYOUT = TARE_SAMPLE_CALL_CHAIN | TARE_SAMPLE_REGISTERS | TARE_SAMPLE_MEMORY | TARE_SAMPLE_TAG |
             TARE_SAMPLE_KERNEL
  };
  struct tare_sampler_options options = {.event = calibration_event(sampling),
                                         .flags = sampling->flags & LAYOUT,
                                         .stack_bytes = sampling->stack_bytes};
  /* The event that is calibrated on must use the same mechanism as the real one. */
  if (sampling->mechanism == TARE_BY_OVERFLOW) options.flags |= SAMPLE_WITH_SKID;
  if (sampling->mechanism != TARE_BY_BATCHED_PEBS) options.flags |= TARE_SAMPLE_UNBATCHED;
  options.batch = sampling->mechanism == TARE_BY_BATCHED_PEBS; /* at any period */
  *costs = (struct tare_costs){.size = sizeof *costs};
  int outcome = measure_alpha(options, costs);
  if (outcome >= 0) outcome = worse_outcome(outcome, measure_side_costs(options, costs));
  if (outcome) return outcome;
  return flags & TARE_COSTS_NOT_KEPT || calibration_store(sampling, costs) < 0 ? TARE_COSTS_NOT_KEPT
                                                                               : 0;
}

int tare_calibrate(const struct tare_sampler_options *given, int flags, struct tare_costs *result) {
  if (!result) return fail(-EINVAL, "tare_calibrate() needs a place for the costs.");
  struct tare_sampler_options options;
  struct mechanism mechanism = {0};
  struct tare_sampling sampling;
  struct sink notes = {0};
  struct tare_costs costs;
  size_t size = result->size;
  int outcome = sized_check(size, "tare_costs");
  if (!outcome) outcome = sampler_copy_options(&options, given);
  if (!outcome) outcome = mechanism_choose(&mechanism, &options, &notes);
  if (!outcome) {
    sampler_describe(&mechanism, &sampling);
    outcome = calibration_get(&sampling, flags, &costs);
  }
  if (outcome >= 0) {
    sized_copy_out(result, size, &costs, sizeof costs);
    result->size = size;
  }
  mechanism_free(&mechanism);
  sink_free(&notes);
  return outcome;
}
