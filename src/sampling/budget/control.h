/* Decides which streams are open, and at what periods, so that a budget is kept. It makes no system
 * calls.
 *
 * The program earns credit as it runs, and each cost is taken from that credit. When the credit
 * runs out, the period is lengthened first. Next, expensive streams that are optional are closed.
 * If that is not enough either, all streams are closed. They are then opened for a burst whenever
 * the credit can pay for one. */
#ifndef TARE_SAMPLING_BUDGET_CONTROL_H
#define TARE_SAMPLING_BUDGET_CONTROL_H

#include "sampling/budget/cost_model.h"

#define LEAST_ROOM 0.1    /* of the budget, which samples get whatever marks take */
#define FAULT_CEILING 0.2 /* of the budget, for samples of faults */

enum budget_mode { MODE_STEADY, MODE_BURST, MODE_GAP };

struct budget_control {
  struct cost_model model;
  double budget;
  double most_for_samples;   /* a share of the program's time; 0 for any */
  double shares[ROLE_COUNT]; /* as in struct tare_stream; 0 for a stream that nobody asked for */

  uint64_t user_state_period; /* with which the first mark opens that stream; 0 if there is none */
  double max_rate;            /* the kernel's limit on samples a second */
  bool needs_switches; /* a stream that stays open makes them costlier, as a batch and probes do */
  /* The budget that would have paid for these streams, averaged over the CPU time in which they
   * were closed. */
  struct recent_rate budget_for_waits, budget_for_probes;

  enum budget_mode mode;
  struct setting in_bursts;
  bool is_fresh, has_seen_marks;
  double credit_ns;
  double overrun_ns;      /* what the streams have lately cost beyond what fits */
  double undecided_ns;    /* of CPU time since the last decision */
  double misspent_ns;     /* misspent while the periods have been wrong */
  double change_ns;       /* what the last change of periods cost the recorder */
  double burst_open_ns;   /* and the last opening and closing of all streams */
  double burst_left_ns;   /* what this burst may still cost */
  double slow_down_at_ns; /* the elapsed time at which it has gone on for long */
  uint32_t chance;
};

uint64_t budget_first_period(const struct budget_control *control);

/* Returns the most that the streams may cost besides their samples. Above that, sampling goes into
 * bursts. `room` is the share of the program's time that is left for the streams. */
double most_fixed_share(double room, double budget);

/* Whether the stream of the total, of switches, of faults or of waits may be closed to keep a
 * budget. With `needs_switches`, another stream makes switches slower, so they must stay recorded
 * in order to be charged. */
bool stream_is_optional(enum cost_part role, bool on_cpus, bool needs_switches);

/* The share that samples get in a burst whose other costs are `fixed`, given `room` on average. */
double burst_sample_share(double fixed, double room);

/* For a program that is already running, at this many switches a nanosecond. Leaves out the streams
 * that the budget would close at once, since switches stay slower for a second after that. */
void budget_expect_switches(struct budget_control *control, double switch_rate,
                            struct setting *setting);

/* Accounts for a span that was recorded with this setting. */
void budget_add_span(struct budget_control *control, struct setting setting,
                     const struct activity *span);

/* Returns true, with a new setting, if a change would pay. */
bool budget_decide(struct budget_control *control, struct setting *setting);

/* Says what a change cost the recorder. `now` is `before` if it failed. */
void budget_changed(struct budget_control *control, struct setting before, struct setting now,
                    double change_ns);

/* The elapsed time after which a burst is likely to be over, or a debt too large; or infinity. */
double budget_wait_ns(const struct budget_control *control, struct setting setting);

/* Fills in the costs, the share spent and the least budget. */
void budget_fill_totals(const struct budget_control *control, struct tare_sample_totals *totals);

#endif
