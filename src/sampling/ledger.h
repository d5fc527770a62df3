/* What a recording has cost so far, and what the program has been like lately. Only arithmetic. */
#ifndef TARE_SAMPLING_LEDGER_H
#define TARE_SAMPLING_LEDGER_H

#include "sampling/bill.h"
#include "sampling/period.h"

/* An amount for each nanosecond of the program's own, in which older spans fade. It stands still
 * while the stream that shows it is closed. */
struct habit {
  double amount, base_ns;
};

static inline double habit_rate(struct habit habit) {
  return habit.base_ns > 0 ? habit.amount / habit.base_ns : 0;
}

struct ledger {
  struct tare_costs costs;
  struct period_limits limits;
  bool on_cpus;
  bool has_user_state; /* its records come with the samples, and are part of their price */

  double cpu_ns, elapsed_ns, recorder_ns, marks;
  double sample_ns, fault_ns, switch_ns, task_ns, mark_ns; /* that the program paid */
  double unavoidable_ns; /* paid by either side for the parts that are no streams */

  struct habit fixed[PART_COUNT]; /* the cost that a longer period would not save */
  struct habit events, faults, tasks;
  struct habit unwinding[ROLE_COUNT]; /* the recorder's time for each stack, not each nanosecond */
  /* For each nanosecond of CPU time, costs and all, so that they rest on no price. */
  struct habit raw_events, raw_switches;
  struct habit busy; /* the program's own time, for each nanosecond that it could have run */
};

/* A span, as the budget sees it. */
struct charge {
  double base_ns;      /* what the program would have taken by itself */
  double avoidable_ns; /* the cost that closing the streams would have saved, in the end */
  double fixed_ns;     /* the part of it that fewer samples would not have */
};

/* With `is_fresh`, the habits forget what came before. */
struct charge ledger_add(struct ledger *ledger, struct setting setting, const struct usage *span,
                         bool is_fresh);

/* Takes in switches that were counted with no stream open. They leave out those of threads that
 * ended meanwhile, so they can only raise the rate. */
void ledger_add_switches(struct ledger *ledger, double switches, double cpu_ns);

/* The calibration, with what the recorder has lately taken to unwind a sample and a fault. */
struct tare_costs ledger_prices(const struct ledger *ledger);

/* How much of the recorder's time counts. It does not slow a program down while that is idle. */
double ledger_recorder_weight(const struct ledger *ledger);

/* All costs, and those that cannot be avoided, as shares of the program's own time. */
double ledger_spent(const struct ledger *ledger);
double ledger_unavoidable(const struct ledger *ledger);

#endif
