#include "calls/counting.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "errors.h"
#include "sets/sets.h"

int judge_result(int result) {
  if (result < 0) return refuse_as_tare(result);
  if (result & TARE_SOME_NOT_COUNTED)
    return refuse(PAPI_ECLOST,
                  "an event has no count, and its value is LLONG_MIN. Count fewer events at once, "
                  "for longer, or with a higher overflow threshold. The kernel also stops counts "
                  "for prctl(), a setuid program, or a CPU that goes offline.");
  if (result & TARE_SOME_ESTIMATED)
    return refuse(PAPI_ECLOST, "the values are estimates. PAPI_set_multiplex() accepts those.");
  return PAPI_OK;
}

/* With no time lost, an estimate is a difference of counts that came out below zero. */
static int excused(struct tare_set *counters, int result) {
  int count = result > 0 && result & TARE_SOME_ESTIMATED ? tare_event_count(counters) : 0;
  if (count <= 0) return result;
  struct tare_detail details[count];
  if (tare_details(counters, details, sizeof *details) < 0) return result;
  for (int i = 0; i < count; i++)
    if (details[i].running_ns != details[i].enabled_ns) return result;
  return result & ~TARE_SOME_ESTIMATED;
}

int judge_values(struct tare_set *counters, int result) {
  return judge_result(excused(counters, result));
}

static bool caller_multiplexes(int handle) {
  return thread_key(&self) == KEY_MULTIPLEXED(handle);
}

/* Like the fast calls it takes no lock, as profilers read in signal handlers. */
static int estimate_callers(int handle, unsigned flags, long long *values) {
  return judge_result(estimate(self.counters, set_peek(handle)->baselines, flags, values));
}

/* These two return libtare's result. */
static int take_values(struct set *set, bool is_final, long long *values) {
  if (set->plan.multiplexed)
    return estimate(set->counters, set->baselines, is_final ? ESTIMATE_FINAL : 0, values);
  return excused(set->counters, tare_read(set->counters, (int64_t *)values));
}

static int move_values(struct set *set, long long *totals) {
  if (!set->plan.multiplexed)
    return totals ? tare_accumulate(set->counters, (int64_t *)totals) : tare_reset(set->counters);
  unsigned flags = ESTIMATE_ADD | ESTIMATE_RESET | (set_is_running(set) ? 0 : ESTIMATE_FINAL);
  return estimate(set->counters, set->baselines, flags, totals);
}

static bool is_callers(const struct set *set) {
  return __atomic_load_n(&set->owner, __ATOMIC_RELAXED) == &self;
}

/* libtare lets only the counted thread change such a set. */
static bool is_another_threads(const struct set *set) {
  return set->counters && plan_counts_caller_alone(&set->plan) && !is_callers(set);
}

static int refuse_without_counts(const struct set *set) {
  if (set->lost)
    return refuse(PAPI_ECLOST,
                  "the set was started before a fork, and counts for the parent. "
                  "Start it again in the child.");
  return refuse(PAPI_ENOTRUN, "the set has counted nothing yet. Call PAPI_start() first.");
}

static int prepare_to_start(struct set *set) {
  if (!set->plan.count) return refuse(PAPI_EINVAL, "the set has no events.");
  thread_close_orphans();
  bool alone = plan_counts_caller_alone(&set->plan);
  if (alone && thread_runs_any(&self))
    return refuse(PAPI_EISRUN, "the thread is running another set. Stop that one first.");
  /* A set counts the thread that starts it, whichever one added its events. */
  if (alone ? is_callers(set) : set->counters && set->opener == gettid()) return PAPI_OK;
  return set_replan(set, &set->plan);
}

int general_start(int handle) {
  struct set *set;
  int error = set_acquire_stopped(handle, &set);
  if (error) return error;
  error = prepare_to_start(set);
  if (error) return set_release(set, error);
  set->started = true;
  if (set->plan.multiplexed) memset(set->baselines, 0, sizeof set->baselines);
  if (!is_callers(set)) {
    error = tare_start(set->counters);
    set->running = !error;
    return set_release(set, error ? refuse_as_tare(error) : PAPI_OK);
  }
  /* The counters start last, which keeps the unlocking out of the counts. */
  bool multiplexed = set->plan.multiplexed;
  thread_set_key(&self, KEY_NONE);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  self.counters = set->counters;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  thread_set_key(&self, multiplexed ? KEY_MULTIPLEXED(handle) : KEY_RUNNING(handle));
  set_release(set, 0);
  error = tare_start(self.counters);
  if (error) thread_set_key(&self, KEY_NONE);
  return judge_result(error);
}

static int read_values(struct set *set, long long *values) {
  if (set->final_values) {
    memcpy(values, set->final_values, (size_t)set->plan.count * sizeof *values);
    return judge_result(set->final_result);
  }
  if (!set->started) return refuse_without_counts(set);
  return judge_result(take_values(set, set->plan.multiplexed && !set_is_running(set), values));
}

int general_read(int handle, long long *values) {
  if (values && caller_multiplexes(handle)) return estimate_callers(handle, 0, values);
  struct set *set;
  int error = set_acquire(handle, &set);
  return error ? error : set_release(set, values ? read_values(set, values) : refuse_null());
}

/* Moves the values out of another thread's counters, which stops the set. */
static int take_over(struct set *set) {
  long long *values = malloc((size_t)set->plan.count * sizeof *values);
  if (!values) return refuse(PAPI_ENOMEM, NULL);
  int result = take_values(set, true, values);
  set_drop_counters(set);
  if (result < 0) {
    free(values);
    return refuse_as_tare(result);
  }
  set->final_values = values;
  set->final_result = result;
  return PAPI_OK;
}

/* Adds the values to `totals`, if there are any, and sets them to zero. */
static int drain(struct set *set, long long *totals) {
  if (set->started && is_another_threads(set)) {
    if (set_is_running(set))
      return refuse(PAPI_EISRUN, "only the thread that started a set can reset it as it runs.");
    int error = take_over(set);
    if (error) return error;
  }
  if (set->final_values) {
    int result = totals ? set->final_result : 0;
    for (int i = 0; i < set->plan.count; i++) {
      long long value = set->final_values[i];
      if (totals && totals[i] != TARE_MISSING)
        totals[i] = value == TARE_MISSING ? value : totals[i] + value;
      set->final_values[i] = 0;
    }
    set->final_result = 0;
    return judge_result(result);
  }
  if (!set->started) return totals ? refuse_without_counts(set) : PAPI_OK;
  return judge_result(move_values(set, totals));
}

int general_accum(int handle, long long *values) {
  if (values && caller_multiplexes(handle))
    return estimate_callers(handle, ESTIMATE_ADD | ESTIMATE_RESET, values);
  struct set *set;
  int error = set_acquire(handle, &set);
  return error ? error : set_release(set, values ? drain(set, values) : refuse_null());
}

int general_reset(int handle) {
  if (caller_multiplexes(handle)) return estimate_callers(handle, ESTIMATE_RESET, NULL);
  struct set *set;
  int error = set_acquire(handle, &set);
  return error ? error : set_release(set, drain(set, NULL));
}

/* Reads gave zeros for an event that never ran, so that is an error even with no `values`. */
static int stop_multiplexed(struct set *set, long long *values) {
  int result = tare_stop(set->counters, NULL);
  /* Only this failure leaves the counters running. */
  if (result != -EBUSY && caller_multiplexes(set->handle)) thread_set_key(&self, KEY_NONE);
  return judge_result(result < 0 ? result : take_values(set, true, values));
}

static int stop(struct set *set, long long *values) {
  if (!set_is_running(set))
    return set->lost ? refuse_without_counts(set) : refuse(PAPI_ENOTRUN, NULL);
  if (is_another_threads(set)) {
    int error = take_over(set);
    if (error) return error;
    if (values) return read_values(set, values);
    return set->plan.multiplexed ? judge_result(set->final_result) : PAPI_OK;
  }
  set->running = false;
  if (set->plan.multiplexed) return stop_multiplexed(set, values);
  int result = tare_stop(set->counters, (int64_t *)values);
  return result > 0 && !values ? PAPI_OK : judge_values(set->counters, result);
}

int general_stop(int handle, long long *values) {
  struct set *set;
  int error = set_acquire(handle, &set);
  return error ? error : set_release(set, stop(set, values));
}

int PAPI_write(int handle, long long *values) {
  struct set *set;
  int error = set_acquire(handle, &set);
  if (error) return error;
  return set_release(set, values ? refuse(PAPI_ECMP,
                                          "Linux cannot set a counter's value. "
                                          "PAPI_reset() makes it zero.")
                                 : refuse_null());
}
