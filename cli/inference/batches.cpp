#include "inference/batches.h"

#include <numeric>

namespace tare::cli::inference {
namespace {

using Values = std::vector<double>;

// Neighbouring runs are alike, so a long batch counts as a few stretches of runs.
Values stretches_of(const Values &values) {
  Values medians(std::min<size_t>(values.size(), 15));
  const auto edge = [&](size_t stretch) {
    return values.begin() + static_cast<ptrdiff_t>(values.size() * stretch / medians.size());
  };
  for (size_t i = 0; i < medians.size(); i++) medians[i] = median({edge(i), edge(i + 1)});
  return medians;
}

double range_of(const Values &values) {
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  return *most - *least;
}

// Which of the n * m pairs' changes, from either end, bounds the interval. 0 if none does.
size_t rank_of_bound(size_t n, size_t m, double risk) {
  // The orders of the values with each number of inversions: a Gaussian binomial's coefficients.
  Values orders(n * m + 1);
  orders[0] = 1;
  for (size_t i = 1; i <= m; i++) {
    for (size_t u = n * m; u >= n + i; u--) orders[u] -= orders[u - n - i];
    for (size_t u = i; u <= n * m; u++) orders[u] += orders[u - i];
  }
  double allowed = std::accumulate(orders.begin(), orders.end(), 0.0) * risk / 2;
  size_t rank = 0;
  while ((allowed -= orders[rank]) >= 0) rank++;
  return rank;
}

double without(double machine, double percent) {
  return machine == 0 ? percent : (100 + percent) * 100 / (100 + machine) - 100;
}

}  // namespace

Batches::Batches(Values a, Values b, double risk, double machine)
    : a_(std::move(a)), b_(std::move(b)), risk_(risk), machine_(machine) {}

size_t Batches::fewest(double risk) {
  size_t runs = 2;
  while (rank_of_bound(runs, runs, risk) == 0) runs++;
  return runs;
}

Change Batches::change() const {
  Change change{percent_change(median(a_), median(b_))};
  if (std::min(a_.size(), b_.size()) < 2) return change;
  const Values a = stretches_of(a_), b = stretches_of(b_);
  const size_t rank = rank_of_bound(a.size(), b.size(), risk_);
  if (rank == 0) return change;

  Values changes;
  for (const double from : a) {
    for (const double to : b) changes.push_back(percent_change(from, to));
  }
  std::sort(changes.begin(), changes.end());
  const double low = changes[rank - 1], high = changes[changes.size() - rank];
  change.low = std::min(*change.percent, without(std::max(machine_, 0.0), low));
  change.high = std::max(*change.percent, without(std::min(machine_, 0.0), high));
  return change;
}

Change Batches::change_of_repeatable(double slack) const {
  const double from = median(a_), to = median(b_);
  const double doubt = (from == to ? 0 : slack) + range_of(a_) + range_of(b_);
  return {percent_change(from, to), percent_change(from, std::max(to - doubt, 0.0)),
          percent_change(from, to + doubt)};
}

// The interval's reach shrinks with the root of the runs, but for the machine's part of it. The
// true change is taken as normal about the estimate, with the reach as two standard errors.
std::optional<uint64_t> Batches::more_to_settle(double threshold) const {
  const Change now = change();
  const double percent = *now.percent, corrected = without(machine_, percent);
  const bool is_above = percent > threshold;
  const double from = is_above ? std::min(percent, corrected) : std::max(percent, corrected);
  const double gap = is_above ? from - threshold : threshold - from;
  const double reach = is_above ? from - now.low : now.high - from;
  if (gap <= 0 || reach <= 0 || !std::isfinite(reach)) return std::nullopt;
  const size_t runs = std::min(a_.size(), b_.size());
  for (size_t more = runs; runs + more <= 10'000; more += 1 + more / 10) {
    const double shrink = static_cast<double>(runs) / static_cast<double>(runs + more);
    const double needed = reach * std::sqrt(shrink), scale = reach / 2 * std::sqrt(2 + 2 * shrink);
    if (std::erfc((needed - gap) / scale) + std::erfc((needed + gap) / scale) >= 2 * .8) {
      return round_forecast(static_cast<double>(more));
    }
  }
  return std::nullopt;
}

}  // namespace tare::cli::inference
