/* Decides which streams are open, and at what periods, so that a budget is kept. Only arithmetic.
 *
 * The program earns credit as it runs, and each cost is taken from it. When a longer period does
 * not keep it out of debt, the dear streams that can be spared are closed. If that is not enough
 * either, all are closed, and opened for a burst whenever the credit has paid for one. */
#ifndef TARE_SAMPLING_BUDGET_H
#define TARE_SAMPLING_BUDGET_H

#include "sampling/ledger.h"

#define LEAST_ROOM 0.1    /* of the budget, which samples get whatever marks take */
#define FAULT_CEILING 0.2 /* of the budget, for samples of faults */

enum pace { PACE_STEADY, PACE_BURST, PACE_GAP };

struct steering {
  struct ledger ledger;
  double budget;
  double most_for_samples;   /* a share of the program's time; 0 for any */
  double shares[ROLE_COUNT]; /* as in struct tare_stream; 0 for a stream that nobody asked for */

  uint64_t user_state_period; /* with which the first mark opens that stream; 0 if there is none */
  double max_rate;            /* the kernel's limit on samples a second */
  bool needs_switches; /* a stream that stays open makes them dearer, as a batch and probes do */
  /* The budgets that would have paid for these, over the CPU time in which they were given up. */
  struct habit budget_for_waits, budget_for_probes;

  enum pace pace;
  struct setting in_bursts;
  bool is_fresh, has_seen_marks;
  double credit_ns;
  double overrun_ns;      /* what the streams have lately cost beyond what fits */
  double undecided_ns;    /* of CPU time since the last decision */
  double regret_ns;       /* misspent while the periods have been wrong */
  double change_ns;       /* what the last change of periods cost the recorder */
  double burst_open_ns;   /* and the last opening and closing of all streams */
  double burst_left_ns;   /* what this burst may still cost */
  double slow_down_at_ns; /* the elapsed time at which it has gone on for long */
  uint32_t chance;
};

uint64_t steering_first_period(const struct steering *steering);

/* The most that streams may cost beside their samples and still be open all the time, where they
 * have `room` of a budget. */
double most_fixed_share(double room, double budget);

/* The share that samples get in a burst whose other costs are `fixed`, given `room` on average. */
double burst_sample_share(double fixed, double room);

/* For a program that has already run, at this many switches a nanosecond. It leaves out the streams
 * that would only be closed again, as the kernel's hooks would linger after them. */
void steering_foresee(struct steering *steering, double switch_rate, struct setting *setting);

/* Takes in a span that was recorded with this setting. */
void steering_take(struct steering *steering, struct setting setting, const struct usage *span);

/* Returns true, with a new setting, if a change would pay. */
bool steering_decide(struct steering *steering, struct setting *setting);

/* Says what a change cost the recorder. `now` is `before` if it failed. */
void steering_changed(struct steering *steering, struct setting before, struct setting now,
                      double change_ns);

/* The elapsed time after which a burst is likely to be over, or a debt too large; or infinity. */
double steering_wait_ns(const struct steering *steering, struct setting setting);

/* Fills in the costs, the share spent and the least budget. */
void steering_account(const struct steering *steering, struct tare_sample_totals *totals);

#endif
