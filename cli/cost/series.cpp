#include "cost/series.h"

#include <algorithm>
#include <cmath>

#include "support/errors.h"
#include "support/progress.h"

namespace tare::cli::cost {
namespace {

// A timing spans this many of the timer's steps, so that rounding moves it by 5% at most.
constexpr double least_steps = 20;
constexpr size_t largest_batch = 1 << 16;

constexpr size_t least_rounds = 10, most_calls_a_round = 20'000;
// A turn begins with these, to take the caches back from the last one. They are not kept.
constexpr size_t warming_timings = 4;

}  // namespace

TimingSeries::TimingSeries(const Timer &timer, const MakeBenchmark &make, Effort effort)
    : timer_(timer), effort_(effort), worker_(make) {
  attempt([this] { plan(); });
}

template <typename Step>
void TimingSeries::attempt(Step step) {
  if (!failure_.empty()) return;
  try {
    step();
  } catch (const Error &error) {
    failure_ = error.what();
  }
}

double TimingSeries::per_call(uint64_t timing) const {
  return timer_.net_ns(timing, effort_.timed_singly ? batch_ : 1) / static_cast<double>(batch_);
}

double TimingSeries::least_of_a_few() {
  const Numbers timings = worker_.ask({8, batch_});
  return per_call(*std::min_element(timings.begin(), timings.end()));
}

void TimingSeries::plan() {
  first_ = per_call(worker_.ask({1}).at(0));
  const double long_enough = least_steps * timer_.step * timer_.ns_per_tick;
  double each = least_of_a_few();
  while (batch_ < largest_batch && each * static_cast<double>(batch_) < long_enough) {
    batch_ *= 2;
    each = least_of_a_few();
  }
  if (effort_.most_ns && each * static_cast<double>(effort_.calls) > *effort_.most_ns) {
    const double affordable = std::max(*effort_.most_ns / each, 1.0);
    const double round_number = std::pow(10, std::floor(std::log10(affordable)));
    effort_.calls = static_cast<size_t>(std::floor(affordable / round_number) * round_number);
  }
  wanted_ = (effort_.calls + batch_ - 1) / batch_;
  durations_.reserve(wanted_);
}

void TimingSeries::run_round(size_t round, size_t rounds) {
  const size_t count = wanted_ * (round + 1) / rounds - durations_.size();
  if (count == 0) return;
  const Numbers timings = worker_.ask({warming_timings + count, batch_});
  for (size_t i = warming_timings; i < timings.size(); i++) {
    durations_.push_back(per_call(timings[i]));
  }
}

void TimingSeries::take_turns(std::deque<TimingSeries> &all, const std::string &title) {
  size_t rounds = least_rounds;
  for (const TimingSeries &series : all) {
    rounds = std::max(rounds, series.effort_.calls / most_calls_a_round);
  }
  for (size_t round = 0; round < rounds && !interruption(); round++) {
    show_progress(title, static_cast<double>(round) / static_cast<double>(rounds));
    for (TimingSeries &series : all) series.attempt([&] { series.run_round(round, rounds); });
  }
}

Timings TimingSeries::summary() const {
  if (!failure_.empty()) return {failure_};
  if (durations_.empty()) return {"the run was interrupted."};
  const double resolution = timer_.step * timer_.ns_per_tick / static_cast<double>(batch_);
  return {"", durations_.size() * batch_, batch_, first_, distribution_of(durations_, resolution)};
}

}  // namespace tare::cli::cost
