#include "sets/values.h"

struct set_view view_of_locked(struct event_set *set) {
  return (struct set_view){set, set->counters, set->plan.multiplexed && set->counters};
}

static int count_of(const struct set_view *view) {
  return view->counters ? tare_event_count(view->counters) : view->set->plan.count;
}

int values_excuse(struct tare_set *counters, int result) {
  int count = result > 0 && result & TARE_SOME_ESTIMATED ? tare_event_count(counters) : 0;
  if (count <= 0) return result;
  struct tare_detail details[count];
  if (tare_details(counters, details, sizeof *details) < 0) return result;
  for (int i = 0; i < count; i++)
    if (details[i].running_ns != details[i].enabled_ns) return result;
  return result & ~TARE_SOME_ESTIMATED;
}

/* Another thread may read `values` of a set while its own writes them. */
bool values_add(long long *totals, const long long *values, int count) {
  bool whole = true;
  for (int i = 0; i < count; i++) {
    long long value = __atomic_load_n(&values[i], __ATOMIC_RELAXED);
    if (value == TARE_MISSING || totals[i] == TARE_MISSING ||
        __builtin_add_overflow(totals[i], value, &totals[i]))
      totals[i] = TARE_MISSING;
    whole &= totals[i] != TARE_MISSING;
  }
  return whole;
}

static bool is_written(const struct set_view *view) {
  return __atomic_load_n(&view->set->is_written, __ATOMIC_ACQUIRE);
}

/* Takes the caller's set off the fast calls, or puts it back. Another thread may be stopping it. */
static void mark_written(const struct set_view *view, bool written) {
  __atomic_store_n(&view->set->is_written, written, __ATOMIC_RELEASE);
  uint64_t key = thread_key(&self), marked = written ? key | KEY_WRITTEN : key & ~KEY_WRITTEN;
  if (key_runs(key, view->set->handle))
    __atomic_compare_exchange_n(&self.key, &key, marked, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static int add_written(const struct set_view *view, long long *values, int result) {
  if (result < 0 || !values || !is_written(view)) return result;
  return values_add(values, view->set->written, count_of(view)) ? result
                                                                : result | TARE_SOME_NOT_COUNTED;
}

static int read_counts(const struct set_view *view, bool is_final, long long *values) {
  if (view->multiplexed)
    return estimate(view->counters, view->set->baselines, is_final ? ESTIMATE_FINAL : 0, values);
  if (!values) return 0;
  if (!view->counters) return energy_counters_read(view->set->energy, values, false);
  return values_excuse(view->counters, tare_read(view->counters, (int64_t *)values));
}

int values_read(const struct set_view *view, bool is_final, long long *values) {
  if (!is_written(view)) return read_counts(view, is_final, values);
  return add_written(view, values, read_counts(view, is_final, values));
}

static int move_counts(const struct set_view *view, bool is_final, long long *totals) {
  if (view->multiplexed)
    return estimate(view->counters, view->set->baselines,
                    ESTIMATE_ADD | ESTIMATE_RESET | (is_final ? ESTIMATE_FINAL : 0), totals);
  if (view->counters)
    return totals ? tare_accumulate(view->counters, (int64_t *)totals) : tare_reset(view->counters);
  long long values[count_of(view)];
  int result = energy_counters_read(view->set->energy, values, true);
  if (totals) values_add(totals, values, count_of(view));
  return totals ? result : 0;
}

int values_move(const struct set_view *view, bool is_final, long long *totals) {
  int result = add_written(view, totals, move_counts(view, is_final, totals));
  if (result >= 0 && is_written(view)) mark_written(view, false);
  return result;
}

int values_write(const struct set_view *view, const long long *values) {
  int result = values_move(view, false, NULL);
  if (result < 0) return result;
  for (int i = 0; i < count_of(view); i++)
    __atomic_store_n(&view->set->written[i], values[i], __ATOMIC_RELAXED);
  mark_written(view, true);
  return 0;
}
