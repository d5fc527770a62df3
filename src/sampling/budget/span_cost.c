#include "sampling/budget/span_cost.h"

/* What `events` more events on the threads add. The kernel switches each with its thread, and
 * copies it to each new thread. Copying a tracepoint costs about half as much as copying all the
 * usual events. If sampling is on whole CPUs, the first event on a thread also costs what the
 * total's counter would. */
static double carrying_ns(const struct tare_costs *costs, const struct activity *activity,
                          double events, bool is_first) {
  return activity->switches * (events * costs->carry_ns + is_first * costs->total_switch_ns) +
         activity->tasks * (events * costs->task_ns / 2 + is_first * costs->total_task_ns);
}

/* What one kernel frame adds to a sample; alpha has none, as it is measured in user mode. A wait's
 * stack has about eight, and a page fault's has none, so their difference gives the price. */
static double kernel_frame_ns(const struct tare_costs *costs) {
  return costs->wait_ns > costs->fault_ns ? (costs->wait_ns - costs->fault_ns) / 8 : 0;
}

struct span_cost span_cost_of(const struct tare_costs *costs, bool on_cpus, struct setting setting,
                              const struct activity *activity) {
  bool counts_apart = on_cpus && setting.periods[PART_TOTAL];
  bool has_no_other = on_cpus && !counts_apart, has_probes = activity->carries_probes;
  return (struct span_cost){
      .probes =
          activity->probe_ns + (has_probes ? carrying_ns(costs, activity, 2, has_no_other) : 0),
      .waits = activity->wait_stacks * costs->wait_ns +
               (setting.periods[PART_WAITS]
                    ? carrying_ns(costs, activity, 1, has_no_other && !has_probes)
                    : 0),
      .wakers = activity->waker_stacks * costs->wait_ns +
                (setting.periods[PART_WAKERS] ? carrying_ns(costs, activity, 1, false) +
                                                    activity->switches * costs->cpu_switch_ns
                                              : 0),
      .samples =
          activity->interrupts * costs->alpha + activity->kernel_frames * kernel_frame_ns(costs),
      .counted_events =
          activity->events * costs->event_count_ns * (setting.periods[PART_SAMPLES] > 0),
      .user_states = activity->user_states * costs->user_state_ns,
      .fault_samples = activity->fault_samples * costs->fault_ns,
      .counted_faults = activity->faults * costs->fault_count_ns,
      .switches = activity->switches * (on_cpus ? costs->cpu_switch_ns : costs->switch_ns),
      .switches_for_total = counts_apart ? activity->switches * costs->total_switch_ns : 0,
      .lingering = activity->lingering_switches * costs->after_switch_ns,
      .tasks = activity->tasks * (on_cpus ? costs->cpu_task_ns : costs->task_ns),
      .tasks_for_total = counts_apart ? activity->tasks * costs->total_task_ns : 0,
      .later_tasks = activity->later_tasks * costs->after_task_ns,
      .mappings = activity->file_mappings * costs->file_mapping_ns +
                  activity->memory_mappings * costs->memory_mapping_ns,
      .marks = activity->marks * costs->mark_ns + activity->first_marks * costs->first_mark_ns +
               activity->mark_rings * costs->mark_ring_ns +
               activity->marking_processes * costs->mark_search_ns +
               activity->usages * costs->usage_ns + activity->mark_extras_ns};
}

double span_cost_fixed(const struct span_cost *span_cost, enum cost_part part) {
  switch (part) {
    case PART_SAMPLES:
      return span_cost->counted_events;
    case PART_FAULTS:
      return span_cost->counted_faults;
    case PART_SWITCHES:
      return span_cost->switches;
    case PART_TASKS:
      return span_cost->tasks + span_cost->mappings;
    case PART_TOTAL:
      return span_cost->switches_for_total + span_cost->tasks_for_total;
    case PART_USER_STATE:
      return span_cost->user_states;
    case PART_WAITS:
      return span_cost->waits;
    case PART_WAKERS:
      return span_cost->wakers;
    case PART_BEGINS:
      return span_cost->probes;
    case PART_MARKS:
      return span_cost->marks;
    case PART_LEFTOVERS:
      return span_cost->later_tasks;
    default:
      return 0;
  }
}

double span_cost_sum(const struct span_cost *span_cost) {
  double sum = span_cost->samples + span_cost->fault_samples + span_cost->lingering;
  for (enum cost_part part = 0; part < PART_COUNT; part++) sum += span_cost_fixed(span_cost, part);
  return sum;
}

bool settings_have_same_streams(struct setting a, struct setting b) {
  for (enum cost_part role = 0; role < ROLE_COUNT; role++)
    if (!a.periods[role] != !b.periods[role]) return false;
  return true;
}

bool setting_is_on_threads(struct setting setting, bool on_cpus) {
  return setting.periods[PART_TOTAL] || setting.periods[PART_WAITS] ||
         setting.periods[PART_BEGINS] || (setting.periods[PART_SAMPLES] && !on_cpus);
}

bool setting_needs_hooks(struct setting setting, bool on_cpus) {
  return setting.periods[PART_SWITCHES] || setting_is_on_threads(setting, on_cpus);
}

/* The true cost lies between none and all of the CPU time, so half is assumed. */
static bool lower_if_impossible(double *price, double paid, double cpu_ns) {
  if (paid <= cpu_ns) return false;
  *price *= cpu_ns / paid / 2;
  return true;
}

bool costs_lower_impossible(struct tare_costs *costs, const struct span_cost *span_cost,
                            double cpu_ns) {
  bool lowered = lower_if_impossible(&costs->alpha, span_cost->samples, cpu_ns);
  lowered |= lower_if_impossible(&costs->event_count_ns, span_cost->counted_events, cpu_ns);
  lowered |= lower_if_impossible(&costs->user_state_ns, span_cost->user_states, cpu_ns);
  lowered |= lower_if_impossible(&costs->fault_ns, span_cost->fault_samples, cpu_ns);
  lowered |= lower_if_impossible(&costs->fault_count_ns, span_cost->counted_faults, cpu_ns);
  lowered |= lower_if_impossible(&costs->switch_ns, span_cost->switches, cpu_ns);
  lowered |= lower_if_impossible(&costs->cpu_switch_ns, span_cost->switches, cpu_ns);
  lowered |= lower_if_impossible(&costs->after_switch_ns, span_cost->switches, cpu_ns);
  lowered |= lower_if_impossible(&costs->total_switch_ns, span_cost->switches_for_total, cpu_ns);
  lowered |= lower_if_impossible(&costs->task_ns, span_cost->tasks, cpu_ns);
  lowered |= lower_if_impossible(&costs->cpu_task_ns, span_cost->tasks, cpu_ns);
  lowered |= lower_if_impossible(&costs->total_task_ns, span_cost->tasks_for_total, cpu_ns);
  lowered |= lower_if_impossible(&costs->after_task_ns, span_cost->later_tasks, cpu_ns);
  lowered |= lower_if_impossible(&costs->file_mapping_ns, span_cost->mappings, cpu_ns);
  lowered |= lower_if_impossible(&costs->memory_mapping_ns, span_cost->mappings, cpu_ns);
  lowered |= lower_if_impossible(&costs->wait_ns, span_cost->waits, cpu_ns);
  lowered |= lower_if_impossible(&costs->carry_ns, span_cost->waits, cpu_ns);
  lowered |= lower_if_impossible(&costs->mark_ns, span_cost->marks, cpu_ns);
  return lowered;
}
