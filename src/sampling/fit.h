/* A straight line through measurements, by least squares. */
#ifndef TARE_SAMPLING_FIT_H
#define TARE_SAMPLING_FIT_H

#include <tare/sample.h>

/* Sets alpha, its interval, R^2 and the base from at least three points. */
void fit_costs(struct tare_costs *costs);

/* Sorts the values. */
double median_of(double *values, size_t count);

#endif
