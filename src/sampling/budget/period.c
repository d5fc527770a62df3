#include "sampling/budget/period.h"

#include <linux/perf_event.h>

#include "support/arithmetic.h"

#define LONGEST_PERIOD 2147483647.0

struct period_limits period_limits_of(const struct tare_sampling *sampling) {
  enum { IBS_STEP = 16 };
  /* The kernel throttles interrupts, of which a batch is one and its own events have none. */
  bool is_unthrottled =
      sampling->mechanism == TARE_BY_BATCHED_PEBS ||
      (sampling->type == PERF_TYPE_SOFTWARE && sampling->mechanism != TARE_BY_TIMER);
  bool is_cycles = sampling->type == PERF_TYPE_HARDWARE &&
                   (uint32_t)sampling->config == PERF_COUNT_HW_CPU_CYCLES;
  return (struct period_limits){sampling->least_period ? sampling->least_period : 1,
                                sampling->mechanism == TARE_BY_IBS ? IBS_STEP : 1,
                                is_unthrottled ? 0 : 0.8 * (double)sampling->max_rate,
                                sampling->mechanism == TARE_BY_TIMER || is_cycles,
                                (double)sampling->batched_rate};
}

double sample_price(const struct tare_costs *costs) {
  return larger(costs->alpha + costs->drain_ns, 1);
}

uint64_t period_for(const struct tare_costs *costs, struct period_limits limits, double rate,
                    double share) {
  double period = rate * sample_price(costs) / share;
  if (limits.max_rate > 0) period = larger(period, rate * 1e9 / limits.max_rate);
  /* Cycles may come at their full rate at any moment, whatever they have done so far. */
  if (limits.batched_rate > 0)
    period = larger(period, larger(rate, costs->event_rate) * 1e9 / limits.batched_rate);
  if (limits.has_echo) period += costs->echo;
  uint64_t whole =
      (uint64_t)rounded_up(smaller(larger(period, (double)limits.least), LONGEST_PERIOD));
  return (whole + limits.step - 1) / limits.step * limits.step;
}

uint64_t user_state_period(double sample_interval_ns, double max_rate) {
  enum { SHORTEST_NS = 250000 };
  double shortest = larger(SHORTEST_NS, max_rate > 0 ? 2e9 / max_rate : 0);
  return (uint64_t)smaller(larger(SAMPLES_A_USER_STATE * sample_interval_ns, shortest),
                           LONGEST_PERIOD);
}

uint64_t first_user_state_period(const struct tare_sampling *sampling,
                                 const struct tare_costs *costs) {
  double interval_ns = sampling->rate ? 1e9 / (double)sampling->rate
                                      : (double)sampling->period / larger(costs->event_rate, 1);
  return user_state_period(interval_ns, (double)sampling->max_rate);
}

double share_for_samples(const struct tare_costs *costs, double share) {
  double state_price = (costs->user_state_ns + costs->drain_ns) / SAMPLES_A_USER_STATE;
  return share * sample_price(costs) / (sample_price(costs) + state_price);
}
