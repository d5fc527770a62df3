/* What sampling has cost, and the periods that keep it to a budget. Only arithmetic. */
#ifndef TARE_SAMPLING_BUDGET_H
#define TARE_SAMPLING_BUDGET_H

#include <stdbool.h>
#include <tare/sample.h>

/* All that happened in some span. Times are in nanoseconds. */
struct usage {
  double events, interrupts; /* of the sampled event */
  double faults, fault_samples, switches, marks;
  double cpu_ns, elapsed_ns, recorder_ns;
  double change_ns; /* the part of recorder_ns that went on changing periods */
};

struct periods {
  uint64_t sample, fault;
};

enum { LEAST_FAULT_PERIOD = 8, FIRST_FAULT_PERIOD = 16 };

/* What the mechanism allows. */
struct period_limits {
  uint64_t least, step;
  double max_rate; /* samples a second, or 0 for any */
};

struct steering {
  struct tare_costs costs;
  struct period_limits limits;
  double budget;
  double first_rate; /* the events a nanosecond to assume before any are seen */
  bool wants_faults;
  bool has_echo;        /* the event goes on during a sample, as time and cycles do */
  struct usage steered; /* up to the last decision */
  struct usage recent;  /* the spans since then, the older ones fading */
  double debt_ns;       /* spent over the budget, and not yet made up for */
  double regret_ns;     /* misspent while the periods have been wrong */
  double change_ns;     /* what the last change cost */
};

struct period_limits period_limits_of(const struct tare_sampling *sampling);
bool event_has_echo(const struct tare_sampling *sampling);

/* Rounds up to a period that the mechanism takes. */
uint64_t period_fit(double period, struct period_limits limits);

uint64_t steering_first_period(const struct steering *steering);

/* Takes in the usage since the start. Returns true, with new periods, if a change would pay. */
bool steering_decide(struct steering *steering, const struct usage *total, struct periods *periods);

/* Fills in the costs, the share spent and the least budget. */
void steering_account(const struct steering *steering, const struct usage *total,
                      struct tare_sample_totals *totals);

#endif
