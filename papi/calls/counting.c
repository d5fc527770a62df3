#include "calls/counting.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "errors.h"
#include "events/components.h"
#include "sets/values.h"

int judge_result(int result) {
  if (!result) return PAPI_OK;
  if (result < 0) return refuse_as_tare(result);
  if (result & SOME_ENERGY_LOST) return refuse(PAPI_ECLOST, ENERGY_LOST_CAUSE);
  if (result & TARE_SOME_NOT_COUNTED)
    return refuse(PAPI_ECLOST,
                  "an event has no count, and its value is LLONG_MIN. Count fewer events at once, "
                  "for longer, or with a higher overflow threshold. The kernel also stops counts "
                  "for prctl(), a setuid program, or a CPU that goes offline.");
  if (result & TARE_SOME_ESTIMATED)
    return refuse(PAPI_ECLOST, "the values are estimates. PAPI_set_multiplex() accepts those.");
  return PAPI_OK;
}

int judge_values(struct tare_set *counters, int result) {
  return judge_result(values_excuse(counters, result));
}

/* Returns libtare's result. */
static int take_values(struct event_set *set, bool is_final, long long *values) {
  struct set_view view = view_of_locked(set);
  return values_read(&view, is_final, values);
}

static bool is_callers(const struct event_set *set) {
  return __atomic_load_n(&set->owner, __ATOMIC_RELAXED) == &self;
}

/* libtare lets only the counted thread change such a set. */
static bool is_another_threads(const struct event_set *set) {
  return set->counters && plan_counts_caller_alone(&set->plan) && !is_callers(set);
}

static int refuse_without_counts(const struct event_set *set) {
  if (set->lost)
    return refuse(PAPI_ECLOST,
                  "the set was started before a fork, and counts for the parent. "
                  "Start it again in the child.");
  return refuse(PAPI_ENOTRUN, "the set has counted nothing yet. Call PAPI_start() first.");
}

static int prepare_to_start(struct event_set *set) {
  if (!set->plan.count) return refuse(PAPI_EINVAL, "the set has no events.");
  thread_close_orphans();
  bool alone = plan_counts_caller_alone(&set->plan);
  if (alone && thread_runs_any(&self))
    return refuse(PAPI_EISRUN, "the thread is running another set. Stop that one first.");
  /* A set counts the thread that starts it, whichever one added its events. */
  if (alone ? is_callers(set) : (set->counters || set->energy) && set->opener == kernel_thread_id())
    return PAPI_OK;
  return event_set_replan(set, &set->plan);
}

int general_start(int handle) {
  struct event_set *set;
  int error = event_set_acquire_stopped(handle, &set);
  if (error) return error;
  error = prepare_to_start(set);
  if (error) return event_set_release(set, error);
  set->started = true;
  if (set->plan.multiplexed) memset(set->baselines, 0, sizeof set->baselines);
  __atomic_store_n(&set->is_written, false, __ATOMIC_RELAXED);
  if (set->energy) {
    energy_counters_start(set->energy);
    set->running = true;
    return event_set_release(set, PAPI_OK);
  }
  if (!is_callers(set)) {
    error = tare_start(set->counters);
    set->running = !error;
    return event_set_release(set, error ? refuse_as_tare(error) : PAPI_OK);
  }
  /* The counters start last, which keeps the unlocking out of the counts. */
  bool multiplexed = set->plan.multiplexed;
  thread_set_key(&self, KEY_NONE);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  self.counters = set->counters;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  thread_set_key(&self, KEY_RUNNING(handle) | (multiplexed ? KEY_MULTIPLEXED : 0));
  event_set_release(set, 0);
  error = tare_start(self.counters);
  if (error) thread_set_key(&self, KEY_NONE);
  return judge_result(error);
}

static int read_values(struct event_set *set, long long *values) {
  if (set->final_values) {
    memcpy(values, set->final_values, (size_t)set->plan.count * sizeof *values);
    return judge_result(set->final_result);
  }
  if (!set->started) return refuse_without_counts(set);
  return judge_result(
      take_values(set, set->plan.multiplexed && !event_set_is_running(set), values));
}

/* Like the fast calls, these take no lock on the caller's running set, as profilers read in signal
 * handlers. */
int general_read(int handle, long long *values) {
  /* The usual reason to be here, which needs no view. */
  if (values && thread_key(&self) == (KEY_RUNNING(handle) | KEY_MULTIPLEXED))
    return judge_result(estimate(self.counters, event_set_peek(handle)->baselines, 0, values));
  struct set_view view;
  if (values && view_of_callers(handle, &view))
    return judge_result(values_read(&view, false, values));
  struct event_set *set;
  int error = event_set_acquire(handle, &set);
  return error ? error : event_set_release(set, values ? read_values(set, values) : refuse_null());
}

/* Moves the values out of another thread's counters, which stops the set. */
static int take_over(struct event_set *set) {
  long long *values = malloc((size_t)set->plan.count * sizeof *values);
  if (!values) return refuse(PAPI_ENOMEM, NULL);
  int result = take_values(set, true, values);
  event_set_drop_counters(set);
  if (result < 0) {
    free(values);
    return refuse_as_tare(result);
  }
  set->final_values = values;
  set->final_result = result;
  return PAPI_OK;
}

/* Adds the values to `totals`, if there are any, and sets them to zero. */
static int drain(struct event_set *set, long long *totals) {
  if (set->started && is_another_threads(set)) {
    if (event_set_is_running(set))
      return refuse(PAPI_EISRUN, "only the thread that started a set can reset it as it runs.");
    int error = take_over(set);
    if (error) return error;
  }
  if (set->final_values) {
    int result = totals ? set->final_result : 0;
    if (totals) values_add(totals, set->final_values, set->plan.count);
    memset(set->final_values, 0, (size_t)set->plan.count * sizeof *set->final_values);
    set->final_result = 0;
    return judge_result(result);
  }
  if (!set->started) return totals ? refuse_without_counts(set) : PAPI_OK;
  struct set_view view = view_of_locked(set);
  return judge_result(values_move(&view, !event_set_is_running(set), totals));
}

int general_accum(int handle, long long *values) {
  struct set_view view;
  if (values && view_of_callers(handle, &view))
    return judge_result(values_move(&view, false, values));
  struct event_set *set;
  int error = event_set_acquire(handle, &set);
  return error ? error : event_set_release(set, values ? drain(set, values) : refuse_null());
}

int general_reset(int handle) {
  struct set_view view;
  if (view_of_callers(handle, &view)) return judge_result(values_move(&view, false, NULL));
  struct event_set *set;
  int error = event_set_acquire(handle, &set);
  return error ? error : event_set_release(set, drain(set, NULL));
}

/* A multiplexed set's reads gave zeros for an event that never ran, so that is an error even with
 * no `values`. */
static int stop_counting(struct event_set *set, long long *values) {
  set->running = false;
  if (set->energy) energy_counters_stop(set->energy);
  int result = set->counters ? tare_stop(set->counters, NULL) : 0;
  /* Only this failure leaves the counters running. */
  if (result != -EBUSY && thread_runs(&self, set->handle)) thread_set_key(&self, KEY_NONE);
  return judge_result(result < 0 ? result : take_values(set, true, values));
}

static int stop(struct event_set *set, long long *values) {
  if (!event_set_is_running(set))
    return set->lost ? refuse_without_counts(set) : refuse(PAPI_ENOTRUN, NULL);
  if (is_another_threads(set)) {
    int error = take_over(set);
    if (error) return error;
    if (values) return read_values(set, values);
    return set->plan.multiplexed ? judge_result(set->final_result) : PAPI_OK;
  }
  return stop_counting(set, values);
}

int general_stop(int handle, long long *values) {
  struct event_set *set;
  int error = event_set_acquire(handle, &set);
  return error ? error : event_set_release(set, stop(set, values));
}

/* The counters have nothing more to give, and the next start opens new ones. */
static int write_stopped(struct event_set *set, const long long *values) {
  size_t size = (size_t)set->plan.count * sizeof *values;
  long long *copy = malloc(size);
  if (!copy) return refuse(PAPI_ENOMEM, NULL);
  event_set_drop_counters(set);
  set->final_values = memcpy(copy, values, size);
  set->final_result = 0;
  return PAPI_OK;
}

static int write_values(struct event_set *set, const long long *values) {
  if (set->plan.component == COMPONENT_NONE) return refuse(PAPI_ENOCMP, "the set has no events.");
  if (plan_has_settings(&set->plan))
    return refuse(PAPI_ENOSUPP,
                  "tare changes no power limit. Write to the zone's file in /sys/class/powercap.");
  if (!set->plan.count) return PAPI_OK;
  if (!event_set_is_running(set)) return write_stopped(set, values);
  if (is_another_threads(set))
    return refuse(PAPI_EISRUN, "only the thread that started a set can write it as it runs.");
  struct set_view view = view_of_locked(set);
  return judge_result(values_write(&view, values));
}

int PAPI_write(int handle, long long *values) {
  struct set_view view;
  if (values && view_of_callers(handle, &view)) return judge_result(values_write(&view, values));
  struct event_set *set;
  int error = event_set_acquire(handle, &set);
  return error ? error : event_set_release(set, values ? write_values(set, values) : refuse_null());
}
