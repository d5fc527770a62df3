#include "report/metrics.h"

#include <algorithm>
#include <cmath>

namespace tare::cli::report {

Metric::Metric(const RegionProfile &profile, std::string label, std::string its_unit,
               std::optional<Formula> formula)
    : name(std::move(label)),
      unit(std::move(its_unit)),
      profile_(&profile),
      formula_(std::move(formula)) {
  if (!formula_ || *missing()) return;
  events_ = formula_->operands();
  is_rate_ = (*formula_)->is_rate;
  for (const size_t event : events_) {
    const Event &facts = profile.events[event];
    if (facts.machine_wide) machine_event_ = event;
    has_own_event_ = has_own_event_ || !facts.machine_wide;
    // One time over another, as in cpu_use, is a ratio.
    is_rate_ = is_rate_ && facts.unit != "ns";
  }
  if ((*formula_)->uses_time) events_.push_back(elapsed_event);
}

// The rate of elapsed time tells whether threads took turns.
std::vector<size_t> Metric::rate_events() const {
  if (!is_rate_ && !machine_event_) return {};
  std::vector<size_t> events = {elapsed_event};
  if (is_rate_) events.insert(events.end(), events_.begin(), events_.end());
  if (machine_event_) events.push_back(*machine_event_);
  return events;
}

double Metric::evaluate(const std::vector<double> &inputs) const {
  return formula_->evaluate(inputs, inputs[elapsed_event]);
}

// A machine's count is of all its threads, and is the largest that one of them saw.
Status Metric::status_of_scopes(const PathSums &sums, const PathSums &total) const {
  if (machine_event_ && !is_rate_ && sums.combined_rate(elapsed_event).took_turns())
    return Status::partial;
  if (!mixes_scopes()) return Status::exact;
  const size_t threads = total.threads() + total.workers();
  if ((total.workers() && !sums.workers()) || sums.shares_machine(total, *machine_event_) ||
      threads < (profile_->threads + 1) / 2) {
    return Status::partial;
  }
  return threads < profile_->threads ? Status::estimated : Status::exact;
}

// A rate is linear in its counts, so it is worked out from those of one nanosecond.
double Metric::input(size_t event, const PathSums &sums, const Amount &amount) const {
  if (event != elapsed_event) {
    const double count = is_rate_ ? sums.together(event).rate() : static_cast<double>(amount.net);
    return count * profile_->events[event].scale;
  }
  if (is_rate_) return amount.net > 0 ? 1 : 0;
  return machine_event_ ? sums.together(*machine_event_).ns : static_cast<double>(amount.net);
}

std::optional<MetricValue> Metric::of(const PathSums &sums, const PathSums &total) const {
  if (events_.empty()) return {};
  Status status = status_of_scopes(sums, total);
  if (is_rate_ && sums.combined_rate(elapsed_event).is_guessed()) {
    status = std::max(status, Status::estimated);
  }
  std::vector<double> inputs(profile_->events.size()), without_noise(inputs.size());
  for (const size_t event : events_) {
    const Amount amount = sums.with_workers(event);
    status = std::max(status, amount.status);
    if (status > Status::estimated) return {};
    inputs[event] = input(event, sums, amount);
    without_noise[event] = amount.within_noise() ? 0 : inputs[event];
  }
  const double value = evaluate(inputs), certain = evaluate(without_noise);
  if (std::isnan(value) || std::isnan(certain)) return {};
  const bool has_noise = std::any_of(events_.begin(), events_.end(), [&sums](size_t event) {
    return sums.with_workers(event).within_noise();
  });
  return MetricValue{value, status == Status::estimated, has_noise && certain == 0};
}

std::optional<std::pair<size_t, size_t>> Metric::as_quotient() const {
  if (events_.size() != 2) return {};
  for (const auto &[above, below] :
       {std::pair(events_[0], events_[1]), std::pair(events_[1], events_[0])}) {
    const auto at = [this, above = above, below = below](double numerator, double denominator) {
      std::vector<double> inputs(profile_->events.size());
      inputs[above] = numerator;
      inputs[below] = denominator;
      return evaluate(inputs);
    };
    if (at(1, 1) != 0 && at(4, 1) == 4 * at(1, 1) && at(1, 4) == at(1, 1) / 4) {
      return std::pair(above, below);
    }
  }
  return {};
}

}  // namespace tare::cli::report
