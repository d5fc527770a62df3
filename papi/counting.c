#include "counting.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "errors.h"
#include "jostling.h"
#include "plan.h"

int judge_result(int handle, int result) {
  if (result < 0) return refuse_as_tare(result);
  if (result & TARE_SOME_NOT_COUNTED)
    return refuse(PAPI_ECLOST,
                  "an event has no count, and its value is LLONG_MIN. Count fewer events at once, "
                  "for longer, or with a higher overflow threshold.");
  if (result & TARE_SOME_ESTIMATED && !set_peek(handle)->plan.multiplexed)
    return refuse(PAPI_ECLOST,
                  "other events took turns on the counters, so the values are estimates. "
                  "PAPI_set_multiplex() accepts those.");
  return PAPI_OK;
}

/* With no time lost, an estimate is a difference of counts that came out below zero. */
static int excused(const struct set *set, int result) {
  bool is_estimate = result > 0 && result & TARE_SOME_ESTIMATED;
  return is_estimate && !set->plan.multiplexed && jostling_explains_loss(set)
             ? result & ~TARE_SOME_ESTIMATED
             : result;
}

int judge_values(int handle, int result) {
  return judge_result(handle, excused(set_peek(handle), result));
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
  if (alone && thread_key(&self) <= UINT32_MAX)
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
  if (!is_callers(set)) {
    error = tare_start(set->counters);
    set->running = !error;
    return set_release(set, error ? refuse_as_tare(error) : PAPI_OK);
  }
  /* The rest is the fast start, which keeps the unlocking out of the counts. */
  thread_set_key(&self, KEY_NONE);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  self.counters = set->counters;
  self.jostled = false;
  jostling_forget(set);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  thread_set_key(&self, KEY_STOPPED(handle));
  set_release(set, 0);
  return PAPI_start(handle);
}

static int read_values(struct set *set, long long *values) {
  if (set->final_values) {
    memcpy(values, set->final_values, (size_t)set->plan.count * sizeof *values);
    return judge_result(set->handle, set->final_result);
  }
  if (!set->started) return refuse_without_counts(set);
  return judge_values(set->handle, tare_read(set->counters, (int64_t *)values));
}

int general_read(int handle, long long *values) {
  struct set *set;
  int error = set_acquire(handle, &set);
  return error ? error : set_release(set, values ? read_values(set, values) : refuse_null());
}

/* Moves the values out of another thread's counters, which stops the set. */
static int take_over(struct set *set) {
  long long *values = malloc((size_t)set->plan.count * sizeof *values);
  if (!values) return refuse(PAPI_ENOMEM, NULL);
  int result = excused(set, tare_read(set->counters, (int64_t *)values));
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
    return judge_result(set->handle, result);
  }
  if (!set->started) return totals ? refuse_without_counts(set) : PAPI_OK;
  /* Accumulating resets the times, so they are looked at first. */
  bool was_jostled =
      __atomic_load_n(&set->jostled_ns, __ATOMIC_RELAXED) && jostling_explains_loss(set);
  int result =
      totals ? tare_accumulate(set->counters, (int64_t *)totals) : tare_reset(set->counters);
  if (result >= 0) jostling_forget(set);
  return judge_result(set->handle,
                      result > 0 && was_jostled ? result & ~TARE_SOME_ESTIMATED : result);
}

int general_accum(int handle, long long *values) {
  struct set *set;
  int error = set_acquire(handle, &set);
  return error ? error : set_release(set, values ? drain(set, values) : refuse_null());
}

int general_reset(int handle) {
  struct set *set;
  int error = set_acquire(handle, &set);
  return error ? error : set_release(set, drain(set, NULL));
}

static int stop(struct set *set, long long *values) {
  if (!set_is_running(set))
    return set->lost ? refuse_without_counts(set) : refuse(PAPI_ENOTRUN, NULL);
  if (is_another_threads(set)) {
    int error = take_over(set);
    return error || !values ? error : read_values(set, values);
  }
  set->running = false;
  int result = tare_stop(set->counters, (int64_t *)values);
  return result > 0 && !values ? PAPI_OK : judge_values(set->handle, result);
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
