#include "regions/values.h"

#include <math.h>

/* Also takes the NaN and the infinities that a damaged file may lead to. */
static int64_t to_count(double value) {
  return value >= 0x1p63 ? INT64_MAX : value > 0 ? (int64_t)(value + 0.5) : 0;
}

static int64_t scaled(int64_t count, double factor) {
  return factor == 1 ? count : to_count((double)count * factor);
}

static int64_t less(int64_t count, int64_t part) {
  return count > part ? count - part : 0;
}

static double cost_of_marks(struct path_totals totals, const struct costs *costs,
                            const double *chore_costs) {
  double cost = (double)totals.calls * costs->own + (double)totals.sums->nested_pairs * costs->pair;
  for (size_t chore = 0; chore < totals.chore_count; chore++)
    if (!isnan(chore_costs[chore])) cost += (double)totals.chores[chore] * chore_costs[chore];
  return cost;
}

/* Sets the coverage and status, and returns the factor that makes up for uncounted calls. */
static double weigh_times(struct path_totals totals, int series, struct tare_region_value *value) {
  const struct series_times *times = &totals.times[series];
  if (!times->uncounted_calls && times->running_ns == times->enabled_ns) return 1;
  double fast_ns =
      (double)((uint64_t)totals.sums->series[0].total - totals.snapshot_ticks) * totals.ns_per_tick;
  double counted_ns = fast_ns + (double)times->enabled_ns;
  double wanted_ns = counted_ns + (double)times->uncounted_ns;
  value->status = TARE_ESTIMATED;
  if (times->uncounted_calls && (!times->uncounted_ns || counted_ns <= 0)) {
    /* A pinned event that lost its counter has no times, so calls are all there is to go by. */
    value->coverage = 1 - (double)times->uncounted_calls / (double)totals.calls;
    return 1 / value->coverage;
  }
  value->coverage = (fast_ns + (double)times->running_ns) / wanted_ns;
  return wanted_ns / counted_ns;
}

bool value_compute(struct path_totals totals, const struct column_record *column,
                   const double *chore_costs, struct tare_region_value *value) {
  int series = column->series;
  if (totals.times[0].uncounted_calls) return false; /* the clock always counts */
  if (series == NO_SERIES ||
      (totals.calls && totals.times[series].uncounted_calls >= totals.calls)) {
    *value = (struct tare_region_value){TARE_MISSING,
                                        TARE_MISSING,
                                        TARE_MISSING,
                                        TARE_MISSING,
                                        TARE_MISSING,
                                        TARE_MISSING,
                                        .status = TARE_NOT_COUNTED,
                                        .exclusive_status = TARE_NOT_COUNTED};
    return true;
  }
  *value = (struct tare_region_value){.coverage = 1};
  if (!totals.calls) return true;
  const struct series *sum = &totals.sums->series[series];
  if (sum->minimum < 0 || sum->minimum > sum->maximum || sum->maximum > sum->total) return false;

  double unit = series == 0 ? totals.ns_per_tick : 1;
  const struct costs *costs = &column->costs;
  value->raw = value->raw_exclusive = scaled(sum->total, unit * weigh_times(totals, series, value));
  value->net = value->net_exclusive =
      less(value->raw, to_count(cost_of_marks(totals, costs, chore_costs) * unit));
  value->minimum = scaled(sum->minimum, unit);
  value->maximum = scaled(sum->maximum, unit);
  value->noise = unit * ((double)totals.calls * costs->own_noise +
                         (double)totals.sums->nested_pairs * costs->pair_noise);
  /* With no cost to take out, all of the value may be the marks' own. */
  if (isnan(costs->own + costs->pair + value->noise)) value->noise = (double)value->raw;
  value->exclusive_status = value->status;
  return value->coverage >= 0 && value->coverage <= 1 && value->noise >= 0;
}

void value_exclude(struct tare_region_value *parent, const struct tare_region_value *child,
                   bool whole) {
  if (parent->exclusive_status == TARE_NOT_COUNTED) return;
  if (child->status == TARE_NOT_COUNTED) {
    parent->raw_exclusive = parent->net_exclusive = TARE_MISSING;
    parent->exclusive_status = TARE_NOT_COUNTED;
    return;
  }
  parent->raw_exclusive = less(parent->raw_exclusive, child->raw);
  parent->net_exclusive = less(parent->net_exclusive, child->net);
  if (!whole || child->status == TARE_ESTIMATED) parent->exclusive_status = TARE_ESTIMATED;
}
