/* Predicts what sampling would make of a program, from a plain run of it. */
#include <errno.h>

#include "sampling/budget/control.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/sized.h"

static bool is_on_cpus(const struct tare_sampling *sampling) {
  return sampling->stream_count && sampling->streams[0]->on_cpus;
}

static bool is_optional(const struct tare_sampling *sampling, enum cost_part role) {
  return stream_is_optional(role, is_on_cpus(sampling), sampling->batch != 0);
}

/* The share that the streams cost whatever the period is, after the budget has closed any. */
static double fixed_share(const struct tare_sampling *sampling, const struct tare_costs *costs,
                          const struct tare_plan *plan, double room) {
  double faults = sampling->flags & TARE_SAMPLE_FAULTS ? plan->faults : 0;
  struct activity activity = {.events = plan->events,
                              .faults = faults,
                              .fault_samples = faults / FIRST_FAULT_PERIOD,
                              .switches = plan->switches};
  struct setting all = {{1, 1, 1, 1, 1, 1}};
  if (costs->user_state_ns > 0 && (sampling->flags & TARE_SAMPLE_TAG || plan->marks > 0))
    activity.user_states = plan->cpu_ns / (double)first_user_state_period(sampling, costs);
  struct span_cost span_cost = span_cost_of(costs, is_on_cpus(sampling), all, &activity);
  if (!(sampling->budget > 0)) return span_cost_sum(&span_cost) / plan->cpu_ns;
  double most = most_fixed_share(room, sampling->budget) * plan->cpu_ns;
  span_cost.fault_samples =
      smaller(span_cost.fault_samples, FAULT_CEILING * sampling->budget * plan->cpu_ns);
  if (span_cost_sum(&span_cost) > most && is_optional(sampling, PART_TOTAL))
    span_cost.switches_for_total = 0;
  if (span_cost_sum(&span_cost) > most && is_optional(sampling, PART_SWITCHES))
    span_cost.switches = 0;
  if (span_cost_sum(&span_cost) > most && is_optional(sampling, PART_FAULTS))
    span_cost.counted_faults = span_cost.fault_samples = 0;
  return span_cost_sum(&span_cost) / plan->cpu_ns;
}

/* The last samples are drained after the program has ended: on average those of half a wait, which
 * starts short and doubles. Batches are drained far more often. */
static double drained_in_time(const struct tare_sampling *sampling, const struct tare_plan *plan) {
  const double half_wait_ns = 2.5e7, most_left = 0.25;
  return sampling->batch ? 1 : 1 - smaller(half_wait_ns / plan->elapsed_ns, most_left);
}

static void make_plan(const struct tare_sampling *sampling, const struct tare_costs *costs,
                      struct tare_plan *plan) {
  struct period_limits limits = period_limits_of(sampling);
  double budget = sampling->budget, marks = plan->marks * costs->mark_ns / plan->cpu_ns;
  double room = larger(budget - marks, LEAST_ROOM * budget);
  double fixed = fixed_share(sampling, costs, plan, room);
  bool has_bursts = budget > 0 && fixed > most_fixed_share(room, budget);
  double share =
      has_bursts ? burst_sample_share(fixed, room) : larger(room - fixed, LEAST_ROOM * budget);
  plan->coverage = has_bursts ? room / (fixed + share) : 1;
  plan->period =
      budget > 0 ? period_for(costs, limits, plan->events / plan->cpu_ns, share) : sampling->period;
  plan->least_budget =
      budget > 0 && marks > (1 - LEAST_ROOM) * budget ? marks / (1 - LEAST_ROOM) : 0;
  plan->samples = plan->coverage * plan->events /
                  larger((double)plan->period - (limits.has_echo ? costs->echo : 0), 1);
  plan->busy_cores = larger(plan->cpu_ns / plan->elapsed_ns, 1);

  double in_program =
      plan->samples * costs->alpha + (plan->coverage * fixed + marks) * plan->cpu_ns;
  double in_recorder = plan->samples * costs->drain_ns;
  bool recorder_has_a_core = plan->cpus >= plan->cpu_ns / plan->elapsed_ns + 0.5;
  plan->cost_ns = in_program + in_recorder;
  double in_the_way = recorder_has_a_core ? 0 : in_recorder * drained_in_time(sampling, plan);
  plan->predicted_ns = plan->elapsed_ns + (in_program + in_the_way) / plan->busy_cores;
}

int tare_plan_sampling(const struct tare_sampling *given_sampling,
                       const struct tare_costs *given_costs, struct tare_plan *given_plan) {
  if (!given_sampling || !given_costs || !given_plan)
    return fail(-EINVAL, "tare_plan_sampling() was given NULL.");
  struct tare_sampling sampling;
  struct tare_costs costs;
  struct tare_plan plan;
  int error = sized_copy_in(&sampling, sizeof sampling, given_sampling, "tare_sampling");
  if (!error) error = sized_copy_in(&costs, sizeof costs, given_costs, "tare_costs");
  if (!error) error = sized_copy_in(&plan, sizeof plan, given_plan, "tare_plan");
  if (error) return error;
  if (!(plan.cpu_ns > 0 && plan.elapsed_ns > 0 && plan.events >= 0))
    return fail(-EINVAL,
                "a plan needs the events, the CPU time and the elapsed time of a plain run.");
  if (!(sampling.budget > 0) && !sampling.period)
    return fail(-EINVAL, "a plan needs a budget or a period.");
  if (!(sampling.budget > 0) && period_limits_of(&sampling).has_echo &&
      (double)sampling.period < 1.25 * costs.echo)
    return fail(-ERANGE,
                "a sample itself uses up about %.0f of a period of %.0f, which leaves too little "
                "to predict from. Use a longer period.",
                costs.echo, (double)sampling.period);
  make_plan(&sampling, &costs, &plan);
  sized_copy_out(given_plan, given_plan->size, &plan, sizeof plan);
  return 0;
}
