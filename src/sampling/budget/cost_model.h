/* What a recording has cost so far, and the program's recent rates of switches, faults and so on.
 * It makes no system calls. */
#ifndef TARE_SAMPLING_BUDGET_COST_MODEL_H
#define TARE_SAMPLING_BUDGET_COST_MODEL_H

#include "sampling/budget/period.h"
#include "sampling/budget/span_cost.h"

/* An amount for each nanosecond of the program's own time. Older spans weigh less. It is not
 * updated while the stream that measures it is closed. */
struct recent_rate {
  double amount, base_ns;
};

static inline double rate_of(struct recent_rate rate) {
  return rate.base_ns > 0 ? rate.amount / rate.base_ns : 0;
}

struct cost_model {
  struct tare_costs costs;
  struct period_limits limits;
  bool on_cpus;
  bool has_user_state; /* its records come with the samples, and are part of their price */

  double cpu_ns, elapsed_ns, recorder_ns, marks;
  double sample_ns, fault_ns, switch_ns, task_ns, mark_ns; /* that the program paid */
  double unavoidable_ns; /* paid by either side for the parts that are no streams */

  struct recent_rate fixed[PART_COUNT]; /* the cost that a longer period would not save */
  struct recent_rate events, faults, tasks;
  struct recent_rate
      unwinding[ROLE_COUNT]; /* the recorder's time for each stack, not each nanosecond */
  /* For each nanosecond of CPU time including recording's costs, so that a wrong price cannot
   * distort them. */
  struct recent_rate raw_events, raw_switches;
  struct recent_rate busy; /* the program's own time, for each nanosecond that it could have run */
};

/* A span, as the budget sees it. */
struct charge {
  double base_ns;      /* what the program would have taken by itself */
  double avoidable_ns; /* the cost that closing the streams would have saved, in the end */
  double fixed_ns;     /* the part of it that fewer samples would not have */
};

/* With `is_fresh`, the recent rates forget the earlier spans. */
struct charge cost_model_add(struct cost_model *model, struct setting setting,
                             const struct activity *span, bool is_fresh);

/* Takes in switches that were counted with no stream open. They leave out those of threads that
 * ended meanwhile, so they can only raise the rate. */
void cost_model_add_switches(struct cost_model *model, double switches, double cpu_ns);

/* The calibration, with what the recorder has lately taken to unwind a sample and a fault. */
struct tare_costs cost_model_prices(const struct cost_model *model);

/* How much of the recorder's time counts. It does not slow a program down while that is idle. */
double cost_model_recorder_weight(const struct cost_model *model);

/* All costs, and those that cannot be avoided, as shares of the program's own time. */
double cost_model_spent(const struct cost_model *model);
double cost_model_unavoidable(const struct cost_model *model);

#endif
