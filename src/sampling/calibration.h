/* Measures what samples, switches, faults and marks cost. */
#ifndef TARE_SAMPLING_CALIBRATION_H
#define TARE_SAMPLING_CALIBRATION_H

#include <stdbool.h>
#include <tare/sample.h>

/* As tare_calibrate(), for a sampling that has been negotiated. */
int calibration_get(const struct tare_sampling *sampling, int flags, struct tare_costs *costs);

/* These also return TARE_COSTS_NOT_KEPT, with a message, if the costs are doubtful. */
int measure_alpha(struct tare_sampler_options options, struct tare_costs *costs);
int measure_side_costs(struct tare_sampler_options options, struct tare_costs *costs);

/* Of two such results, the first of which is no error. */
static inline int worse_outcome(int first, int second) {
  return second ? second : first;
}

#endif
