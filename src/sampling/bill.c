#include "sampling/bill.h"

/* Each event on a thread is switched with it, and copied for each thread that it starts. A copy of
 * a tracepoint costs about half of what the usual events do together. On whole CPUs the first event
 * costs as much again as the total's counter. */
static double carrying_ns(const struct tare_costs *costs, const struct usage *usage, double events,
                          bool is_first) {
  return usage->switches * (events * costs->carry_ns + is_first * costs->total_switch_ns) +
         usage->tasks * (events * costs->task_ns / 2 + is_first * costs->total_task_ns);
}

/* Alpha is of samples in user mode. A wait's stack has about eight of the kernel's frames, and a
 * page fault's has none. */
static double kernel_frame_ns(const struct tare_costs *costs) {
  return costs->wait_ns > costs->fault_ns ? (costs->wait_ns - costs->fault_ns) / 8 : 0;
}

struct bill bill_for(const struct tare_costs *costs, bool on_cpus, struct setting setting,
                     const struct usage *usage) {
  bool counts_apart = on_cpus && setting.periods[PART_TOTAL];
  bool has_no_other = on_cpus && !counts_apart, has_probes = usage->carries_probes;
  return (struct bill){
      .probes = usage->probe_ns + (has_probes ? carrying_ns(costs, usage, 2, has_no_other) : 0),
      .waits =
          usage->wait_stacks * costs->wait_ns +
          (setting.periods[PART_WAITS] ? carrying_ns(costs, usage, 1, has_no_other && !has_probes)
                                       : 0),
      .wakers = usage->waker_stacks * costs->wait_ns +
                (setting.periods[PART_WAKERS]
                     ? carrying_ns(costs, usage, 1, false) + usage->switches * costs->cpu_switch_ns
                     : 0),
      .samples = usage->interrupts * costs->alpha + usage->kernel_frames * kernel_frame_ns(costs),
      .counted_events = usage->events * costs->event_count_ns * (setting.periods[PART_SAMPLES] > 0),
      .user_states = usage->user_states * costs->user_state_ns,
      .fault_samples = usage->fault_samples * costs->fault_ns,
      .counted_faults = usage->faults * costs->fault_count_ns,
      .switches = usage->switches * (on_cpus ? costs->cpu_switch_ns : costs->switch_ns),
      .switches_for_total = counts_apart ? usage->switches * costs->total_switch_ns : 0,
      .lingering = usage->lingering_switches * costs->after_switch_ns,
      .tasks = usage->tasks * (on_cpus ? costs->cpu_task_ns : costs->task_ns),
      .tasks_for_total = counts_apart ? usage->tasks * costs->total_task_ns : 0,
      .later_tasks = usage->later_tasks * costs->after_task_ns,
      .mappings = usage->file_mappings * costs->file_mapping_ns +
                  usage->memory_mappings * costs->memory_mapping_ns,
      .marks = usage->marks * costs->mark_ns + usage->first_marks * costs->first_mark_ns +
               usage->mark_rings * costs->mark_ring_ns +
               usage->marking_processes * costs->mark_search_ns + usage->usages * costs->usage_ns +
               usage->mark_extras_ns};
}

double bill_fixed(const struct bill *bill, enum part part) {
  switch (part) {
    case PART_SAMPLES:
      return bill->counted_events;
    case PART_FAULTS:
      return bill->counted_faults;
    case PART_SWITCHES:
      return bill->switches;
    case PART_TASKS:
      return bill->tasks + bill->mappings;
    case PART_TOTAL:
      return bill->switches_for_total + bill->tasks_for_total;
    case PART_USER_STATE:
      return bill->user_states;
    case PART_WAITS:
      return bill->waits;
    case PART_WAKERS:
      return bill->wakers;
    case PART_BEGINS:
      return bill->probes;
    case PART_MARKS:
      return bill->marks;
    case PART_LEFTOVERS:
      return bill->later_tasks;
    default:
      return 0;
  }
}

double bill_sum(const struct bill *bill) {
  double sum = bill->samples + bill->fault_samples + bill->lingering;
  for (enum part part = 0; part < PART_COUNT; part++) sum += bill_fixed(bill, part);
  return sum;
}

bool settings_have_same_streams(struct setting a, struct setting b) {
  for (enum part role = 0; role < ROLE_COUNT; role++)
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

/* The truth is between nothing and all of the time. */
static bool refute(double *price, double paid, double cpu_ns) {
  if (paid <= cpu_ns) return false;
  *price *= cpu_ns / paid / 2;
  return true;
}

bool costs_refute(struct tare_costs *costs, const struct bill *bill, double cpu_ns) {
  bool refuted = refute(&costs->alpha, bill->samples, cpu_ns);
  refuted |= refute(&costs->event_count_ns, bill->counted_events, cpu_ns);
  refuted |= refute(&costs->user_state_ns, bill->user_states, cpu_ns);
  refuted |= refute(&costs->fault_ns, bill->fault_samples, cpu_ns);
  refuted |= refute(&costs->fault_count_ns, bill->counted_faults, cpu_ns);
  refuted |= refute(&costs->switch_ns, bill->switches, cpu_ns);
  refuted |= refute(&costs->cpu_switch_ns, bill->switches, cpu_ns);
  refuted |= refute(&costs->after_switch_ns, bill->switches, cpu_ns);
  refuted |= refute(&costs->total_switch_ns, bill->switches_for_total, cpu_ns);
  refuted |= refute(&costs->task_ns, bill->tasks, cpu_ns);
  refuted |= refute(&costs->cpu_task_ns, bill->tasks, cpu_ns);
  refuted |= refute(&costs->total_task_ns, bill->tasks_for_total, cpu_ns);
  refuted |= refute(&costs->after_task_ns, bill->later_tasks, cpu_ns);
  refuted |= refute(&costs->file_mapping_ns, bill->mappings, cpu_ns);
  refuted |= refute(&costs->memory_mapping_ns, bill->mappings, cpu_ns);
  refuted |= refute(&costs->wait_ns, bill->waits, cpu_ns);
  refuted |= refute(&costs->carry_ns, bill->waits, cpu_ns);
  refuted |= refute(&costs->mark_ns, bill->marks, cpu_ns);
  return refuted;
}
