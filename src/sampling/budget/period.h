/* The periods that a mechanism takes, and the one at which samples cost a given share. */
#ifndef TARE_SAMPLING_BUDGET_PERIOD_H
#define TARE_SAMPLING_BUDGET_PERIOD_H

#include <stdbool.h>
#include <tare/sample.h>

enum { LEAST_FAULT_PERIOD = 8, FIRST_FAULT_PERIOD = 16, SAMPLES_A_USER_STATE = 2 };

struct period_limits {
  uint64_t least, step;
  double max_rate;     /* samples a second, or 0 for any */
  bool has_echo;       /* the event goes on during a sample, as time and cycles do */
  double batched_rate; /* as in struct tare_sampling */
};

struct period_limits period_limits_of(const struct tare_sampling *sampling);

/* What a sample costs the program and the recorder together. */
double sample_price(const struct tare_costs *costs);

/* The period at which samples cost `share`, for an event of `rate` a nanosecond when unsampled. */
uint64_t period_for(const struct tare_costs *costs, struct period_limits limits, double rate,
                    double share);

/* The nanoseconds between two records of the user's state. `max_rate` is the kernel's. */
uint64_t user_state_period(double sample_interval_ns, double max_rate);
uint64_t first_user_state_period(const struct tare_sampling *sampling,
                                 const struct tare_costs *costs);

/* The part of `share` that is left for samples once those records are paid for. */
double share_for_samples(const struct tare_costs *costs, double share);

#endif
