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
                                sampling->mechanism == TARE_BY_TIMER || is_cycles};
}

double sample_price(const struct tare_costs *costs) {
  return larger(costs->alpha + costs->drain_ns, 1);
}

uint64_t period_for(const struct tare_costs *costs, struct period_limits limits, double rate,
                    double share) {
  double period = rate * sample_price(costs) / share;
  if (limits.max_rate > 0) period = larger(period, rate * 1e9 / limits.max_rate);
  if (limits.has_echo) period += costs->echo;
  uint64_t whole =
      (uint64_t)rounded_up(smaller(larger(period, (double)limits.least), LONGEST_PERIOD));
  return (whole + limits.step - 1) / limits.step * limits.step;
}
