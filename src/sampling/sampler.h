/* A sampler's state. sampler.c opens and closes it, and drain.c empties it. kernel_records.c picks
 * the program's records from the rings. spans.c works out what each span cost, and changes.c does
 * what the budget then decides. */
#ifndef TARE_SAMPLING_SAMPLER_H
#define TARE_SAMPLING_SAMPLER_H

#include "sampling/budget/control.h"
#include "sampling/collector.h"
#include "sampling/processes/family_clock.h"
#include "sampling/streams.h"
#include "sampling/waits.h"

/* Flags beside enum tare_sample_flag, with which a calibration makes one thread stand for a
 * program. */
#define SAMPLE_INHERITED (UINT64_C(1) << 62)
#define SAMPLE_ON_CPUS (UINT64_C(1) << 61)

enum sampler_state { SAMPLER_OPEN, SAMPLER_RUNNING, SAMPLER_STOPPED, SAMPLER_DRAINED };

/* The clocks and totals as they were at the end of the last span. */
struct last_span {
  uint64_t time;
  struct opening_counts total;
  uint64_t counted_events, sampled_events, marks, own_switches;
  uint64_t first_marks, mark_rings, marking_processes, usages, mark_extras_ns;
  uint64_t hooks_off_ns; /* when the kernel's hooks go off, if nothing open needs them */
  double events;         /* estimated, in the spans that the counter did not see */
  double counted_ns;     /* the CPU time that it did see */
  bool is_stalled;       /* a CPU has stopped giving samples */
  bool is_incomplete;    /* the counter could not be read */
  bool was_on_threads;
  struct family_clock clock;
  uint64_t next_reading_ns, next_scan_ns;
  uint64_t next_switches_ns, unseen_switches, switches_cpu_ns;
};

struct tare_sampler {
  struct tare_sampling sampling;
  struct mechanism mechanism;
  enum sampler_state state;
  pid_t owner;
  uint64_t mark_capacity;

  struct family family;
  struct streams streams;
  struct stream_change first_change;
  struct collector collector;
  struct tare_probes probes; /* its size is 0 if there are none */
  struct waits waits;

  struct budget_control control;
  struct activity activity; /* since the last span ended */
  struct last_span last_span;
  bool costs_are_stored;
  bool awaits_exec; /* events on CPUs cannot wait for it themselves */
  uint64_t start_ns, stop_ns, periods_since_ns, next_tidying_ns, next_cgroup_scan_ns;
  uint64_t own_cpu_ns; /* the draining thread's, when last read */
  uint64_t told_losses, skipped_samples;
  bool periods_are_new;
  double usual_wait_ns, wait_ns;

  struct timeline timeline;
  struct sink sink;
  struct decoded decoded;
  struct ring_scratch scratch;
};

/* ---- sampler_options.c ---- */

/* Checks a caller's options, and fills in the defaults. Returns 0 or fail(). */
int sampler_copy_options(struct tare_sampler_options *options,
                         const struct tare_sampler_options *given);

/* ---- sampler.c ---- */

/* Fills in all that does not depend on the period, the rings or the process. */
void sampler_describe(const struct mechanism *mechanism, struct tare_sampling *sampling);

/* Roughly what a sample takes in a ring. */
double sampler_sample_bytes(const struct tare_sampler *sampler);

typedef int calibrator(const struct tare_sampling *sampling, int flags, struct tare_costs *costs);

/* As tare_sampler_open(), for options that have been checked. If `calibrate` is NULL, the stored
 * costs are not used either. */
int sampler_open(struct tare_sampler **result, const struct tare_sampler_options *options,
                 calibrator *calibrate);

/* ---- drain.c ---- */

void sampler_choose_wait(struct tare_sampler *sampler);

/* ---- kernel_records.c ---- */

/* Moves the timeline on, and gives the sink the program's records up to then. */
void sampler_empty_rings(struct tare_sampler *sampler);

/* Once the streams are disabled and the rings empty, tells of what was lost at the very end. */
void sampler_put_last_losses(struct tare_sampler *sampler);

/* ---- spans.c ---- */

uint64_t thread_cpu_ns(void);

/* Adds the draining thread's CPU time since the last call to the span. Returns it. */
double sampler_charge_recorder(struct tare_sampler *sampler);

/* For work that began at this CPU time of the recorder's and has just ended. Returns when the
 * budget allows it to be done again. */
uint64_t sampler_after_paying_for(const struct tare_sampler *sampler, uint64_t began_cpu_ns);

/* Whether to end the span now. That reads every process's clock, so it is not done at each
 * drain. */
bool sampler_span_is_due(const struct tare_sampler *sampler);

/* Ends the span at the timeline's time: reads the clocks, gives its record, and accounts for it. */
void sampler_end_span(struct tare_sampler *sampler);

/* Starts the processes' own clocks, as the counter is about to close. */
void sampler_start_clocks(struct tare_sampler *sampler);

/* Starts the threads' own counts of switches, as the last stream that sees switches is about to
 * close. */
void sampler_start_switch_count(struct tare_sampler *sampler);

/* ---- changes.c ---- */

/* Returns 0, or fail() with the streams as they were. Drain between two changes. */
int sampler_change(struct tare_sampler *sampler, struct setting setting);

void sampler_note_closed_streams(struct tare_sampler *sampler, struct setting before,
                                 struct setting after);

/* Gives the budget the streams' shares, and tells the user of any that would not open. */
void sampler_update_shares(struct tare_sampler *sampler);

/* Makes the change that the budget asks for, if any. */
void sampler_follow_budget(struct tare_sampler *sampler);

/* A thread that started while the streams were being opened may lack them. If one is still there,
 * this opens them anew and returns true. */
bool sampler_reopen_for_late_threads(struct tare_sampler *sampler);

#endif
