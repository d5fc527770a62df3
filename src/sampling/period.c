#include "sampling/period.h"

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

uint64_t user_state_period(const struct tare_sampling *sampling, const struct tare_costs *costs) {
  enum { BUDGET_PARTS = 4, SAMPLES_BETWEEN = 4, SHORTEST_NS = 250000 };
  double period = SAMPLES_BETWEEN * (double)sampling->period / larger(costs->event_rate, 1);
  if (sampling->rate) period = SAMPLES_BETWEEN * 1e9 / (double)sampling->rate;
  if (sampling->budget > 0) {
    double price = costs->user_state_ns > 0 ? costs->user_state_ns : costs->alpha;
    period = BUDGET_PARTS * (price + costs->drain_ns) / sampling->budget;
  }
  double unthrottled = 2e9 / larger((double)sampling->max_rate, 1);
  return (uint64_t)smaller(larger(period, larger(SHORTEST_NS, unthrottled)), LONGEST_PERIOD);
}
