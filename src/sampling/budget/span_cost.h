/* Works out what one span of a recording cost, from what the program did and from the calibration.
 * A span is the time between two readings of the program's CPU time. This makes no system calls. */
#ifndef TARE_SAMPLING_BUDGET_SPAN_COST_H
#define TARE_SAMPLING_BUDGET_SPAN_COST_H

#include <stdbool.h>
#include <tare/sample.h>

/* The parts into which costs are divided. The first ones are the streams' roles, in the order of
 * enum tare_role. */
enum cost_part {
  PART_SAMPLES,
  PART_FAULTS,
  PART_SWITCHES,
  PART_TASKS,
  PART_TOTAL,
  PART_USER_STATE,
  PART_WAITS,
  PART_WAKERS,
  PART_BEGINS, /* it is charged for the ends too, and the two open and close together */
  PART_ENDS,
  ROLE_COUNT,
  PART_MARKS = ROLE_COUNT,
  PART_DRAINS,
  PART_LEFTOVERS, /* what the kernel keeps for a thread whose events have been closed */
  PART_COUNT
};

/* How long the kernel keeps its hooks in every switch after the last event that needs them. */
#define LINGERING_SECONDS 1
#define LINGERING_NS (LINGERING_SECONDS * 1e9)

/* A period for each role: 0 if its stream is closed, and 1 if it is open and has no period. */
struct setting {
  uint64_t periods[ROLE_COUNT];
};

/* All that happened in a span. Times are in nanoseconds. */
struct activity {
  double events, interrupts; /* of the sampled event */
  double kernel_frames;      /* in its samples' call chains */
  double faults, fault_samples, user_states;
  double switches, tasks, file_mappings, memory_mappings;
  double marks, first_marks, mark_rings, marking_processes, usages;
  double mark_extras_ns, probe_ns;
  bool carries_probes; /* they are open on its threads */
  double wait_stacks, waker_stacks;
  double lingering_switches;  /* estimated: with nothing open that sees them, but the hooks on */
  double later_tasks;         /* started by threads whose events have all been closed */
  double records[PART_COUNT]; /* that the recorder handled, other programs' too */
  double unwound[ROLE_COUNT], unwinding_ns[ROLE_COUNT]; /* the second is part of recorder_ns */
  double cpu_ns, elapsed_ns;
  double recorder_ns;
  double change_ns; /* the part of recorder_ns that went on opening and closing */
};

/* What the program paid, in nanoseconds. */
struct span_cost {
  double samples, counted_events, user_states;
  double fault_samples, counted_faults;
  double switches, switches_for_total, lingering;
  double tasks, tasks_for_total, later_tasks, mappings;
  double marks, probes, waits, wakers;
};

struct span_cost span_cost_of(const struct tare_costs *costs, bool on_cpus, struct setting setting,
                              const struct activity *activity);

/* What this part cost, leaving out whatever a longer period would save. */
double span_cost_fixed(const struct span_cost *span_cost, enum cost_part part);

double span_cost_sum(const struct span_cost *span_cost);

bool settings_have_same_streams(struct setting a, struct setting b);

bool setting_is_on_threads(struct setting setting, bool on_cpus);

/* Whether the kernel's hooks are on while these streams are open. */
bool setting_needs_hooks(struct setting setting, bool on_cpus);

/* A price must be wrong if it says that the program paid more than all of its CPU time, `cpu_ns`.
 * This lowers each such price, and returns whether there was one. */
bool costs_lower_impossible(struct tare_costs *costs, const struct span_cost *span_cost,
                            double cpu_ns);

#endif
