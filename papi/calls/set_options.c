#include "calls/set_options.h"

#include <errno.h>
#include <unistd.h>

#include "events/components.h"
#include "library.h"
#include "sets/event_sets.h"

int usable_domain(int domain) {
  if (domain < PAPI_DOM_MIN || domain > PAPI_DOM_MAX)
    return refuse(PAPI_EINVAL, "a domain is made of PAPI_DOM_ bits.");
  if (!(domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)))
    return refuse(PAPI_EINVAL_DOM, "the domain must include user mode or kernel mode.");
  if (!(domain & PAPI_DOM_KERNEL)) return PAPI_DOM_USER;
  int available = available_domains(), usable = domain & available;
  if (available < 0) return available;
  /* PAPI_DOM_ALL means all that this user may count. */
  if (usable & PAPI_DOM_KERNEL || domain == PAPI_DOM_ALL) return usable;
  return refuse(PAPI_EPERM, "counting kernel mode needs kernel.perf_event_paranoid at 1 or less.");
}

int usable_granularity(int granularity) {
  if (granularity < PAPI_GRN_MIN || granularity > PAPI_GRN_MAX || granularity & (granularity - 1))
    return refuse(PAPI_EINVAL, "a granularity is one of the PAPI_GRN_ values.");
  return granularity & GRANULARITIES ? granularity
                                     : refuse(PAPI_ECMP, "Linux cannot count a process group.");
}

static int handle_in(int option, const PAPI_option_t *value) {
  switch (option) {
    case PAPI_DOMAIN:
      return value->domain.eventset;
    case PAPI_GRANUL:
      return value->granularity.eventset;
    default: /* the others all start with it */
      return value->attach.eventset;
  }
}

static int attach(struct plan *plan, unsigned long tid) {
  if (plan->tid || plan->cpu != NO_CPU) return refuse(PAPI_EINVAL, "the set is already attached.");
  if (tid == 0 || tid > INT_MAX || (kill((pid_t)tid, 0) < 0 && errno == ESRCH))
    return refuse(PAPI_EINVAL, "no thread or process has that id.");
  plan->tid = (pid_t)tid;
  return PAPI_OK;
}

static int attach_to_cpu(struct plan *plan, unsigned cpu) {
  if (plan->tid || plan->inherit)
    return refuse(PAPI_EINVAL, "a set that follows a thread cannot be attached to a CPU.");
  if (cpu >= (unsigned)sysconf(_SC_NPROCESSORS_CONF)) return refuse(PAPI_EINVAL, "no such CPU.");
  plan->cpu = (int)cpu;
  return PAPI_OK;
}

static int store(int *place, int value_or_error) {
  if (value_or_error < 0) return value_or_error;
  *place = value_or_error;
  return PAPI_OK;
}

static int change(struct plan *plan, int option, const PAPI_option_t *value) {
  if (plan->component == COMPONENT_NONE)
    return refuse(PAPI_ENOCMP, "add an event, or call PAPI_assign_eventset_component(), first.");
  switch (option) {
    case PAPI_DOMAIN:
      return store(&plan->domain, usable_domain(value->domain.domain));
    case PAPI_GRANUL:
      return store(&plan->granularity, usable_granularity(value->granularity.granularity));
    case PAPI_INHERIT:
      plan->inherit = value->inherit.inherit != PAPI_INHERIT_NONE;
      return PAPI_OK;
    case PAPI_MULTIPLEX:
      if (plan->multiplexed) return refuse(PAPI_EINVAL, "the set is already multiplexed.");
      plan->multiplexed = true;
      return PAPI_OK;
    case PAPI_ATTACH:
      return attach(plan, value->attach.tid);
    case PAPI_CPU_ATTACH:
      return attach_to_cpu(plan, value->cpu.cpu_num);
    default:
      if (!plan->tid) return refuse(PAPI_EINVAL, "the set is not attached.");
      plan->tid = 0;
      return PAPI_OK;
  }
}

int set_option_change(int option, const PAPI_option_t *value) {
  struct event_set *set;
  int error = event_set_acquire_stopped(handle_in(option, value), &set);
  if (error) return error;
  struct plan plan = set->plan;
  error = change(&plan, option, value);
  return event_set_release(set, error ? error : event_set_replan(set, &plan));
}

static int get(const struct plan *plan, int option, PAPI_option_t *value) {
  switch (option) {
    case PAPI_DOMAIN:
      value->domain.domain = plan->domain;
      return PAPI_OK;
    case PAPI_GRANUL:
      value->granularity.granularity = plan->granularity;
      return PAPI_OK;
    case PAPI_INHERIT:
      value->inherit.inherit = plan->inherit;
      return PAPI_OK;
    case PAPI_MULTIPLEX:
      value->multiplex.ns = multiplex_interval_ns();
      value->multiplex.flags = PAPI_MULTIPLEX_DEFAULT;
      return plan->multiplexed;
    case PAPI_CPU_ATTACH:
      value->cpu.cpu_num = plan->cpu == NO_CPU ? 0 : (unsigned)plan->cpu;
      return plan->cpu != NO_CPU;
    default:
      value->attach.tid = (unsigned long)plan->tid;
      return (plan->tid != 0) == (option == PAPI_ATTACH);
  }
}

int set_option_get(int option, PAPI_option_t *value) {
  struct event_set *set;
  int error = event_set_acquire(handle_in(option, value), &set);
  return error ? error : event_set_release(set, get(&set->plan, option, value));
}

int PAPI_attach(int handle, unsigned long tid) {
  return set_option_change(PAPI_ATTACH, &(PAPI_option_t){.attach = {handle, tid}});
}

int PAPI_detach(int handle) {
  return set_option_change(PAPI_DETACH, &(PAPI_option_t){.attach = {handle, 0}});
}

/* The kernel does the multiplexing, and needs no preparation. */
int PAPI_multiplex_init(void) {
  return library_check();
}

int PAPI_set_multiplex(int handle) {
  return set_option_change(PAPI_MULTIPLEX, &(PAPI_option_t){.multiplex = {.eventset = handle}});
}

int PAPI_get_multiplex(int handle) {
  struct event_set *set;
  int error = event_set_acquire(handle, &set);
  return error ? error : event_set_release(set, set->plan.multiplexed);
}
