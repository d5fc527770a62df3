#include "sampling/budget.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "sampling/layout.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/sized.h"

/* Shares of the budget. */
#define AIM 0.9           /* leaves room for the calibration's error */
#define SAMPLE_FLOOR 0.2  /* samples get this much, whatever else costs */
#define FAULT_CEILING 0.2 /* and fault samples at most this */

#define WINDOW_NS 4e6    /* the least CPU time on which a decision rests */
#define MEMORY_NS 3e7    /* over which older spans fade */
#define REPAYMENT_NS 5e7 /* over which a debt is made up for */
#define PATIENCE_NS 4e7  /* of CPU time, for a program's first mark */
#define CHANGE_PAYBACK 2 /* a change must save this many times its cost */
#define LONGEST_PERIOD 2147483647.0
#define LONGEST_FAULT_PERIOD 4096.0

struct period_limits period_limits_of(const struct tare_sampling *sampling) {
  enum { IBS_STEP = 16 };
  /* The kernel throttles interrupts, of which a batch is one and its own events have none. */
  bool is_unthrottled =
      sampling->mechanism == TARE_BY_BATCHED_PEBS ||
      (sampling->type == PERF_TYPE_SOFTWARE && sampling->mechanism != TARE_BY_TIMER);
  return (struct period_limits){sampling->least_period ? sampling->least_period : 1,
                                sampling->mechanism == TARE_BY_IBS ? IBS_STEP : 1,
                                is_unthrottled ? 0 : 0.8 * (double)sampling->max_rate};
}

bool event_has_echo(const struct tare_sampling *sampling) {
  return sampling->mechanism == TARE_BY_TIMER ||
         (sampling->type == PERF_TYPE_HARDWARE &&
          (uint32_t)sampling->config == PERF_COUNT_HW_CPU_CYCLES);
}

uint64_t period_fit(double period, struct period_limits limits) {
  uint64_t whole =
      (uint64_t)rounded_up(smaller(larger(period, (double)limits.least), LONGEST_PERIOD));
  return (whole + limits.step - 1) / limits.step * limits.step;
}

static double sample_ns(const struct tare_costs *costs) {
  return larger(costs->alpha + costs->drain_ns, 1);
}

/* What the program pays whatever the periods are. */
static double fixed_ns(const struct tare_costs *costs, const struct usage *usage) {
  return usage->switches * costs->switch_ns + usage->marks * costs->mark_ns +
         usage->faults * costs->fault_count_ns + usage->events * costs->event_count_ns;
}

static double program_ns(const struct tare_costs *costs, const struct usage *usage) {
  return usage->interrupts * costs->alpha + usage->fault_samples * costs->fault_ns +
         fixed_ns(costs, usage);
}

static double base_ns(const struct tare_costs *costs, const struct usage *usage) {
  return larger(usage->cpu_ns - program_ns(costs, usage), larger(usage->cpu_ns / 10, 1));
}

/* The recorder does not slow a program down while that is idle. */
static double recorder_share(const struct tare_costs *costs, const struct usage *usage, double ns) {
  double spare_ns = usage->elapsed_ns - program_ns(costs, usage) - usage->recorder_ns;
  return ns / larger(base_ns(costs, usage), spare_ns);
}

static double spent_share(const struct tare_costs *costs, const struct usage *usage) {
  return program_ns(costs, usage) / base_ns(costs, usage) +
         recorder_share(costs, usage, usage->recorder_ns);
}

/* The share that no longer period would save. */
static double fixed_share(const struct tare_costs *costs, const struct usage *usage) {
  double own_ns = usage->recorder_ns - usage->change_ns - usage->interrupts * costs->drain_ns;
  return fixed_ns(costs, usage) / base_ns(costs, usage) +
         recorder_share(costs, usage, larger(own_ns, 0));
}

/* The period at which samples cost `share`, for an event of `rate` a nanosecond when unsampled. */
static uint64_t period_for(const struct steering *steering, double rate, double share) {
  double period = rate * sample_ns(&steering->costs) / share;
  if (steering->limits.max_rate > 0)
    period = larger(period, rate * 1e9 / steering->limits.max_rate);
  return period_fit(period + (steering->has_echo ? steering->costs.echo : 0), steering->limits);
}

uint64_t steering_first_period(const struct steering *steering) {
  return period_for(steering, steering->first_rate, 0.8 * steering->budget);
}

/* to = keep * to + (now - before), for each field. */
static void blend(struct usage *to, double keep, const struct usage *now,
                  const struct usage *before) {
  enum { FIELDS = sizeof *to / sizeof(double) };
  double kept[FIELDS], added[FIELDS], taken[FIELDS];
  memcpy(kept, to, sizeof kept);
  memcpy(added, now, sizeof added);
  memcpy(taken, before, sizeof taken);
  for (int i = 0; i < FIELDS; i++) kept[i] = keep * kept[i] + added[i] - taken[i];
  memcpy(to, kept, sizeof kept);
}

/* What samples of each kind cost, as a share, at a period of 1. */
struct demand {
  double sample, fault;
};

/* Fault samples are there to explain requests. Merely counting faults can be too dear, and a
 * program that has no requests then goes without. */
static uint64_t best_fault_period(const struct steering *steering, uint64_t now, double demand) {
  const struct tare_costs *costs = &steering->costs;
  const struct usage *total = &steering->steered;
  double ceiling = FAULT_CEILING * steering->budget;
  if (!now) return steering->wants_faults && total->marks > 0 ? FIRST_FAULT_PERIOD : 0;
  if (total->marks == 0 && total->cpu_ns > PATIENCE_NS &&
      steering->recent.faults * costs->fault_count_ns >
          ceiling * base_ns(costs, &steering->recent) &&
      fixed_share(costs, &steering->recent) > (1 - SAMPLE_FLOOR - FAULT_CEILING) * steering->budget)
    return 0;
  double period =
      smaller(larger(rounded_up(demand / ceiling), LEAST_FAULT_PERIOD), LONGEST_FAULT_PERIOD);
  return period > 1.5 * (double)now || period < (double)now / 2 ? (uint64_t)period : now;
}

static struct periods best_periods(const struct steering *steering, struct periods now,
                                   struct demand *demand) {
  const struct tare_costs *costs = &steering->costs;
  const struct usage *recent = &steering->recent;
  double base = base_ns(costs, recent), budget = steering->budget;
  double echoes = steering->has_echo ? recent->interrupts * costs->echo : 0;
  /* An event that was not seen may yet be there, just below one in the span. */
  double rate = larger(recent->events - echoes, 1) / base;
  *demand = (struct demand){rate * sample_ns(costs), recent->faults * costs->fault_ns / base};

  struct periods best = {now.sample, best_fault_period(steering, now.fault, demand->fault)};
  double fault_share = best.fault ? demand->fault / (double)best.fault : 0;
  double share =
      AIM * budget - fixed_share(costs, recent) - fault_share - steering->debt_ns / REPAYMENT_NS;
  uint64_t period = period_for(steering, rate, larger(share, SAMPLE_FLOOR * budget));
  if ((double)period > 1.1 * (double)now.sample || (double)period < 0.8 * (double)now.sample)
    best.sample = period;
  return best;
}

bool steering_decide(struct steering *steering, const struct usage *total,
                     struct periods *periods) {
  struct usage span = {0};
  blend(&span, 0, total, &steering->steered);
  /* Requests cannot be explained without fault samples, so these return with the first mark. */
  bool is_urgent =
      !periods->fault && steering->wants_faults && steering->steered.marks == 0 && total->marks > 0;
  if (span.cpu_ns < WINDOW_NS && !is_urgent) return false;
  /* After a jump in the rate, what came before would only delay the correction. */
  bool has_jumped =
      span.cpu_ns >= WINDOW_NS &&
      span.events * steering->recent.cpu_ns > 1.5 * steering->recent.events * span.cpu_ns &&
      spent_share(&steering->costs, &span) > 1.5 * steering->budget;
  blend(&steering->recent, has_jumped ? 0 : decay(span.cpu_ns / MEMORY_NS), total,
        &steering->steered);
  steering->steered = *total;
  double base = base_ns(&steering->costs, &span);
  double excess_ns = (spent_share(&steering->costs, &span) - steering->budget) * base;
  /* A debt beyond this could only be from a time when the budget could not be kept. */
  steering->debt_ns =
      smaller(larger(steering->debt_ns + excess_ns, 0), 20 * steering->budget * REPAYMENT_NS);

  struct demand demand;
  struct periods best = best_periods(steering, *periods, &demand);
  double misspent = demand.sample * fabs(1 / (double)best.sample - 1 / (double)periods->sample);
  if (periods->fault && best.fault > periods->fault)
    misspent += demand.fault * (1 / (double)periods->fault - 1 / (double)best.fault);
  else if (best.fault != periods->fault)
    misspent += steering->budget; /* evidence is being lost, or paid for in vain */
  steering->regret_ns = misspent > 0 ? steering->regret_ns + misspent * base : 0;
  if (steering->regret_ns <= CHANGE_PAYBACK * steering->change_ns && !is_urgent) return false;
  steering->regret_ns = 0;
  *periods = best;
  return true;
}

void steering_account(const struct steering *steering, const struct usage *total,
                      struct tare_sample_totals *totals) {
  const struct tare_costs *costs = &steering->costs;
  totals->sample_cost =
      (uint64_t)(total->interrupts * costs->alpha + total->events * costs->event_count_ns);
  totals->fault_cost =
      (uint64_t)(total->fault_samples * costs->fault_ns + total->faults * costs->fault_count_ns);
  totals->switch_cost = (uint64_t)(total->switches * costs->switch_ns);
  totals->mark_cost = (uint64_t)(total->marks * costs->mark_ns);
  totals->recorder_cost = (uint64_t)total->recorder_ns;
  totals->spent = costs->size ? spent_share(costs, total) : NAN;
  totals->least_budget = 0;
  /* An excess of up to 2% is within the calibration's own error. */
  if (steering->budget <= 0 || totals->spent <= 1.02 * steering->budget) return;
  /* In a short run, one correction can cost more than all that is fixed. */
  double least = fixed_share(costs, total) / (1 - SAMPLE_FLOOR);
  totals->least_budget = least > steering->budget ? least : totals->spent;
}

static void make_plan(const struct tare_sampling *sampling, const struct tare_costs *costs,
                      struct tare_plan *plan) {
  struct steering steering = {
      .costs = *costs, .limits = period_limits_of(sampling), .has_echo = event_has_echo(sampling)};
  double budget = sampling->budget;
  struct usage usage = {.events = plan->events,
                        .faults = sampling->flags & TARE_SAMPLE_FAULTS ? plan->faults : 0,
                        .switches = plan->switches,
                        .marks = plan->marks};
  double fault_cost = usage.faults / FIRST_FAULT_PERIOD * costs->fault_ns;
  if (budget > 0) fault_cost = smaller(fault_cost, FAULT_CEILING * budget * plan->cpu_ns);
  double fixed = fixed_ns(costs, &usage) / plan->cpu_ns;
  double share = larger(budget - fixed - fault_cost / plan->cpu_ns, SAMPLE_FLOOR * budget);
  plan->period =
      budget > 0 ? period_for(&steering, plan->events / plan->cpu_ns, share) : sampling->period;
  plan->least_budget =
      budget > 0 && fixed > (1 - SAMPLE_FLOOR) * budget ? fixed / (1 - SAMPLE_FLOOR) : 0;
  plan->samples =
      plan->events / larger((double)plan->period - (steering.has_echo ? costs->echo : 0), 1);
  plan->busy_cores = larger(plan->cpu_ns / plan->elapsed_ns, 1);

  double in_program = plan->samples * costs->alpha + fixed * plan->cpu_ns + fault_cost;
  double in_recorder = plan->samples * costs->drain_ns;
  bool recorder_has_a_core = plan->cpus >= plan->cpu_ns / plan->elapsed_ns + 0.5;
  plan->cost_ns = in_program + in_recorder;
  plan->predicted_ns =
      plan->elapsed_ns + (recorder_has_a_core ? in_program : plan->cost_ns) / plan->busy_cores;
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
  if (!(sampling.budget > 0) && event_has_echo(&sampling) &&
      (double)sampling.period < 1.25 * costs.echo)
    return fail(-ERANGE,
                "a sample itself uses up about %.0f of a period of %.0f, which leaves too little "
                "to predict from. Use a longer period.",
                costs.echo, (double)sampling.period);
  make_plan(&sampling, &costs, &plan);
  sized_copy_out(given_plan, given_plan->size, &plan, sizeof plan);
  return 0;
}
