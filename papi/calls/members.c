/* The events in a set. */
#include <stdlib.h>
#include <string.h>

#include "errors.h"
#include "events/components.h"
#include "sets/event_sets.h"

static int add(struct event_set *set, int code) {
  struct plan plan = set->plan;
  int error = plan_add(&plan, code);
  return error ? error : event_set_replan(set, &plan);
}

static int remove_member(struct event_set *set, int code) {
  struct plan *plan = &set->plan;
  int index = plan_find(plan, code);
  if (index < 0) return refuse(PAPI_EINVAL, "the event is not in the set.");
  event_set_drop_counters(set);
  struct set_member *member = &plan->members[index];
  free(member->profile);
  memmove(member, member + 1, (size_t)(--plan->count - index) * sizeof *member);
  return PAPI_OK;
}

/* Returns PAPI_OK, the first event's error, or how many came before one that failed. */
static int change(int handle, const int *codes, int count, int (*apply)(struct event_set *, int)) {
  if (!codes || count <= 0) return refuse(PAPI_EINVAL, "pass an array of at least one event.");
  struct event_set *set;
  int error = event_set_acquire_stopped(handle, &set), done = 0;
  if (error) return error;
  while (done < count && !(error = apply(set, codes[done]))) done++;
  return event_set_release(set, error && done ? done : error);
}

static int change_by_name(int handle, const char *name, int (*apply)(struct event_set *, int)) {
  int code, error = PAPI_event_name_to_code(name, &code);
  return error ? error : change(handle, &code, 1, apply);
}

int PAPI_add_event(int handle, int code) {
  return change(handle, &code, 1, add);
}

int PAPI_add_events(int handle, int *codes, int count) {
  return change(handle, codes, count, add);
}

int PAPI_add_named_event(int handle, const char *name) {
  return change_by_name(handle, name, add);
}

int PAPI_remove_event(int handle, int code) {
  return change(handle, &code, 1, remove_member);
}

int PAPI_remove_events(int handle, int *codes, int count) {
  return change(handle, codes, count, remove_member);
}

int PAPI_remove_named_event(int handle, const char *name) {
  return change_by_name(handle, name, remove_member);
}

int PAPI_num_events(int handle) {
  struct event_set *set;
  int error = event_set_acquire(handle, &set);
  return error ? error : event_set_release(set, set->plan.count);
}

/* A count of 0 asks for the number of events alone. */
int PAPI_list_events(int handle, int *codes, int *count) {
  if (!count || *count < 0 || (*count && !codes))
    return refuse(PAPI_EINVAL, "pass an array and its length.");
  struct event_set *set;
  int error = event_set_acquire(handle, &set);
  if (error) return error;
  for (int i = 0; i < *count && i < set->plan.count; i++) codes[i] = set->plan.members[i].code;
  if (!*count || *count > set->plan.count) *count = set->plan.count;
  return event_set_release(set, PAPI_OK);
}

int PAPI_state(int handle, int *state) {
  if (!state) return refuse_null();
  struct event_set *set;
  int error = event_set_acquire(handle, &set);
  if (error) return error;
  const struct plan *plan = &set->plan;
  *state = (event_set_is_running(set) ? PAPI_RUNNING : PAPI_STOPPED) |
           (plan->multiplexed ? PAPI_MULTIPLEXING : 0) | (plan->tid ? PAPI_ATTACHED : 0) |
           (plan->cpu != NO_CPU ? PAPI_CPU_ATTACHED : 0);
  for (int i = 0; i < plan->count; i++) {
    if (plan->members[i].threshold) *state |= PAPI_OVERFLOWING;
    if (plan->members[i].profile) *state |= PAPI_PROFILING;
  }
  return event_set_release(set, PAPI_OK);
}

int PAPI_assign_eventset_component(int handle, int component) {
  struct event_set *set;
  int error = event_set_acquire(handle, &set);
  if (error) return error;
  error = component_check(component);
  if (!error && set->plan.component != COMPONENT_NONE && set->plan.component != component)
    error = refuse(PAPI_EINVAL, "the set has another component. PAPI_cleanup_eventset() frees it.");
  if (!error) set->plan.component = component;
  return event_set_release(set, error);
}

int PAPI_get_eventset_component(int handle) {
  struct event_set *set;
  int error = event_set_acquire(handle, &set);
  if (error) return error;
  int component = set->plan.component;
  return event_set_release(set,
                           component == COMPONENT_NONE ? refuse(PAPI_ENOCMP, NULL) : component);
}
