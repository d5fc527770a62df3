/* Keeps calibrations between runs, in a file for each machine, mechanism and layout. */
#ifndef TARE_SAMPLING_COST_STORE_H
#define TARE_SAMPLING_COST_STORE_H

#include <stdbool.h>
#include <tare/sample.h>

/* The kernel's own events all cost what a page fault's sample does, and the CPU's what cycles do.
 * Returns the name of the event to calibrate on. */
const char *calibration_event(const struct tare_sampling *sampling);

/* A file that is missing, damaged or for another machine leaves `costs` as they were. */
bool calibration_load(const struct tare_sampling *sampling, struct tare_costs *costs);

void calibration_forget(const struct tare_sampling *sampling);

/* Returns 0 or fail(). */
int calibration_store(const struct tare_sampling *sampling, const struct tare_costs *costs);

#endif
