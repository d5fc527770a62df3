#include "plan.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "components.h"
#include "errors.h"
#include "names.h"

int plan_find(const struct plan *plan, int code) {
  for (int i = 0; i < plan->count; i++)
    if (plan->members[i].code == code) return i;
  return -1;
}

static enum tare_scope scope_of(const struct plan *plan) {
  if (plan->tid) return plan->inherit ? TARE_SCOPE_PROCESS : TARE_SCOPE_TASK;
  if (plan->cpu != NO_CPU || plan->granularity >= PAPI_GRN_SYS ||
      plan->component == COMPONENT_UNCORE)
    return TARE_SCOPE_CPU;
  if (plan->granularity == PAPI_GRN_PROC) return TARE_SCOPE_PROCESS;
  return plan->inherit ? TARE_SCOPE_INHERIT : TARE_SCOPE_THREAD;
}

bool plan_counts_caller_alone(const struct plan *plan) {
  return scope_of(plan) == TARE_SCOPE_THREAD;
}

/* NO_CPU stands for all. */
static int cpu_of(const struct plan *plan) {
  if (plan->cpu != NO_CPU || plan->component == COMPONENT_UNCORE) return plan->cpu;
  return plan->granularity == PAPI_GRN_SYS ? sched_getcpu() : NO_CPU;
}

static char *list_of(const struct plan *plan) {
  bool kernel_only = !(plan->domain & PAPI_DOM_USER) && plan->component == COMPONENT_CPU;
  size_t size = 1;
  for (int i = 0; i < plan->count; i++)
    size += strlen(event_name(plan->members[i].code)) + sizeof ",{}:k";
  char *list = malloc(size), *end = list;
  for (int i = 0; i < plan->count && list; i++) {
    if (i) *end++ = ',';
    if (kernel_only) *end++ = '{';
    end = stpcpy(end, event_name(plan->members[i].code));
    if (kernel_only) end = stpcpy(end, "}:k");
  }
  return list;
}

int plan_open(const struct plan *plan, struct set *set, struct tare_set **counters) {
  (void)set;
  struct tare_options options = {
      .size = sizeof options, .flags = TARE_REQUIRE_ALL, .scope = scope_of(plan), .pid = plan->tid};
  if (plan->domain & PAPI_DOM_KERNEL) options.flags |= TARE_WITH_KERNEL;
  if (plan->inherit && options.scope != TARE_SCOPE_CPU) options.flags |= TARE_WITH_CHILDREN;
  char cpu[16];
  if (options.scope == TARE_SCOPE_CPU && cpu_of(plan) != NO_CPU) {
    snprintf(cpu, sizeof cpu, "%d", cpu_of(plan));
    options.cpus = cpu;
  }
  char *list = list_of(plan);
  if (!list) return refuse(PAPI_ENOMEM, NULL);
  int result = tare_open(counters, list, &options);
  free(list);
  if (result == -EINVAL) return refuse(PAPI_ENOEVNT, tare_last_error());
  return result < 0 ? refuse_as_tare(result) : PAPI_OK;
}
