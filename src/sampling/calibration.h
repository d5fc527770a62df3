/* Measuring and storing what samples, switches, faults and marks cost. */
#ifndef TARE_SAMPLING_CALIBRATION_H
#define TARE_SAMPLING_CALIBRATION_H

#include <stdbool.h>
#include <tare/sample.h>

/* As tare_calibrate(), for a sampling that has been negotiated. */
int calibration_get(const struct tare_sampling *sampling, int flags, struct tare_costs *costs);

/* The kernel's own events all cost what a page fault's sample does, and the CPU's what cycles do.
 * Returns the name of the event to calibrate on. */
const char *calibration_event(const struct tare_sampling *sampling);

/* A file that is missing, damaged or for another machine leaves `costs` as they were. */
bool calibration_load(const struct tare_sampling *sampling, struct tare_costs *costs);

void calibration_forget(const struct tare_sampling *sampling);

/* Returns 0 or fail(). */
int calibration_store(const struct tare_sampling *sampling, const struct tare_costs *costs);

/* These also return TARE_COSTS_NOT_KEPT, with a message, if the costs are doubtful. */
int measure_alpha(struct tare_sampler_options options, struct tare_costs *costs);
int measure_side_costs(struct tare_sampler_options options, struct tare_costs *costs);

/* Of two such results, the first of which is no error. */
static inline int worse_outcome(int first, int second) {
  return second ? second : first;
}

#endif
