#include "sets/plan.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "errors.h"
#include "events/components.h"
#include "events/names.h"
#include "files.h"

int plan_find(const struct plan *plan, int code) {
  for (int i = 0; i < plan->count; i++)
    if (plan->members[i].code == code) return i;
  return -1;
}

static int named_cpu(int code) {
  const char *name = event_name(code);
  char plain[strlen(name) + 1];
  return name_take_cpu(name, plain);
}

int plan_add(struct plan *plan, int code) {
  int component = PAPI_get_event_component(code);
  if (component < 0) return component;
  if (components[component].disabled) return refuse(PAPI_ECMP_DISABLED, NULL);
  if (plan->component != COMPONENT_NONE && plan->component != component)
    return refuse(PAPI_EINVAL, "a set's events must all be of its component.");
  if (plan_find(plan, code) >= 0) return refuse(PAPI_ECNFLCT, "the event is already in the set.");
  if (plan->count == MAX_MEMBERS) return refuse(PAPI_ECOUNT, "a set holds at most 192 events.");
  if (plan->count && plan->named_cpu != named_cpu(code))
    return refuse(PAPI_ECNFLCT, "a set's events must all have the same :cpu=. Use a set a CPU.");
  plan->component = component;
  plan->named_cpu = named_cpu(code);
  plan->members[plan->count++] = (struct set_member){.code = code};
  return PAPI_OK;
}

static enum tare_scope scope_of(const struct plan *plan) {
  if (plan->named_cpu != NO_CPU) return TARE_SCOPE_CPU;
  if (plan->tid) return plan->inherit ? TARE_SCOPE_PROCESS : TARE_SCOPE_TASK;
  if (plan->cpu != NO_CPU || plan->granularity >= PAPI_GRN_SYS ||
      plan->component == COMPONENT_UNCORE)
    return TARE_SCOPE_CPU;
  if (plan->granularity == PAPI_GRN_PROC) return TARE_SCOPE_PROCESS;
  return plan->inherit ? TARE_SCOPE_INHERIT : TARE_SCOPE_THREAD;
}

bool plan_counts_caller_alone(const struct plan *plan) {
  return scope_of(plan) == TARE_SCOPE_THREAD && !component_is_energy(plan->component);
}

/* NO_CPU stands for all. */
static int cpu_of(const struct plan *plan) {
  if (plan->named_cpu != NO_CPU) return plan->named_cpu;
  if (plan->cpu != NO_CPU || plan->component == COMPONENT_UNCORE) return plan->cpu;
  return plan->granularity == PAPI_GRN_SYS ? sched_getcpu() : NO_CPU;
}

static char *list_of(const struct plan *plan) {
  bool kernel_only = !(plan->domain & PAPI_DOM_USER) && plan->component == COMPONENT_CPU;
  size_t size = 1;
  for (int i = 0; i < plan->count; i++)
    size += strlen(event_name(plan->members[i].code)) + sizeof ",{}:u=0";
  char *list = malloc(size), *end = list;
  for (int i = 0; i < plan->count && list; i++) {
    if (i) *end++ = ',';
    if (kernel_only) *end++ = '{';
    name_take_cpu(event_name(plan->members[i].code), end);
    name_drop_pinning(end);
    end += strlen(end);
    if (kernel_only) end = stpcpy(end, "}:u=0"); /* :k would add to an event's own :u */
  }
  return list;
}

/* An uncore PMU counts on one CPU of each of its units: a cache, a die or a socket. For another
 * CPU, this tries those that it shares ever more with, until one of them is the PMU's. */
static int open_in_unit_of(int cpu, const char *list, struct tare_options options,
                           struct tare_set **counters) {
  static const char *const wider[] = {"cache/index3/shared_cpu_list", "topology/die_cpus_list",
                                      "topology/core_siblings_list"};
  char cpus[4096];
  options.flags |= TARE_ONLY_THESE_SOCKETS;
  int result = tare_open(counters, list, &options);
  options.cpus = cpus;
  for (size_t i = 0; result == -ENODEV && i < sizeof wider / sizeof *wider; i++)
    if (file_text(cpus, sizeof cpus, CPU_FOLDER "/cpu%d/%s", cpu, wider[i]) && *cpus)
      result = tare_open(counters, list, &options);
  return result;
}

int plan_open(const struct plan *plan, void (*handler)(const struct tare_overflow *), void *data,
              struct tare_set **counters) {
  if (component_is_energy(plan->component))
    return refuse(PAPI_ECMP, "energy events need an event set of their own.");
  struct tare_options options = {
      .size = sizeof options, .flags = TARE_REQUIRE_ALL, .scope = scope_of(plan), .pid = plan->tid};
  options.flags |= TARE_IGNORE_ERRATA; /* PAPI could only say so by failing the read */
  if (!plan->multiplexed) options.flags |= TARE_PINNED;
  if (plan->domain & PAPI_DOM_KERNEL) options.flags |= TARE_WITH_KERNEL;
  if (plan->inherit && options.scope != TARE_SCOPE_CPU) options.flags |= TARE_WITH_CHILDREN;
  char cpu[16];
  if (options.scope == TARE_SCOPE_CPU && cpu_of(plan) != NO_CPU) {
    snprintf(cpu, sizeof cpu, "%d", cpu_of(plan));
    options.cpus = cpu;
  }
  uint64_t periods[MAX_MEMBERS];
  struct tare_overflow_options overflow = {sizeof overflow, periods, (size_t)plan->count, handler,
                                           data};
  bool overflows = false;
  for (int i = 0; i < plan->count; i++)
    overflows |= (periods[i] = (uint64_t)plan->members[i].threshold) != 0;
  if (overflows && options.scope != TARE_SCOPE_THREAD)
    return refuse(PAPI_ECMP, "only a set that counts the calling thread alone can overflow.");
  char *list = list_of(plan);
  if (!list) return refuse(PAPI_ENOMEM, NULL);
  int result;
  if (overflows)
    result = tare_open_with_overflow(counters, list, &options, &overflow);
  else if (plan->component == COMPONENT_UNCORE && options.cpus)
    result = open_in_unit_of(cpu_of(plan), list, options, counters);
  else
    result = tare_open(counters, list, &options);
  free(list);
  if (result == -EINVAL) return refuse(PAPI_ENOEVNT, tare_last_error());
  return result < 0 ? refuse_as_tare(result) : PAPI_OK;
}

int plan_open_energy(const struct plan *plan, struct energy_counters **energy) {
  const struct energy_event *events[MAX_MEMBERS];
  for (int i = 0; i < plan->count; i++) {
    if (plan->members[i].threshold) return refuse(PAPI_ECMP, "energy events cannot overflow.");
    events[i] = energy_named(event_name(plan->members[i].code));
  }
  if (plan->tid) return refuse(PAPI_ECMP, "energy is counted for packages, not for a thread.");
  return energy_counters_open(energy, events, plan->count);
}

bool plan_has_settings(const struct plan *plan) {
  for (int i = 0; i < plan->count && component_is_energy(plan->component); i++)
    if (energy_named(event_name(plan->members[i].code))->setting) return true;
  return false;
}
