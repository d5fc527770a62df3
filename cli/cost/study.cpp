#include "cost/study.h"

#include <algorithm>
#include <array>

#include "cost/operations.h"
#include "support/statistics.h"

namespace tare::cli::cost {
namespace {

// A timing spans this many of the timer's steps, so that rounding moves it by 5% at most.
constexpr double least_steps = 20;
constexpr size_t largest_batch = 1 << 16;

// The paths take turns, so that a change in the machine's load or speed falls on both.
constexpr size_t rounds = 10;

// The timings of one operation on one path, or the reason that there are none.
class Series {
 public:
  Series(const Study &study, const Operation &operation, Path path)
      : timer_(study.timer), operation_(operation), path_(path) {
    attempt([&] {
      set_.emplace(open_on(path, study.events));
      require_path(*set_, operation, path);
      choose_batch();
      // Writing the zeros touches every page now, and not between two timings.
      timings_.assign((study.iterations + batch_ - 1) / batch_, 0);
    });
  }

  void run_round(size_t round) {
    const size_t begin = timings_.size() * round / rounds;
    const size_t end = timings_.size() * (round + 1) / rounds;
    attempt([&] {
      least_of_a_few();  // takes the hardware and the caches back from the other path
      operation_.time(set_->get(), batch_, timings_.data() + begin, end - begin);
      require_path(*set_, operation_, path_);
    });
  }

  std::optional<Result> result() {
    if (failure_) return std::nullopt;
    std::sort(timings_.begin(), timings_.end());
    return Result{operation_.name, path_,         timings_.size() * batch_, batch_,
                  per_call(0),     per_call(0.5), per_call(0.99),           std::nullopt};
  }

  Missing missing() const { return {operation_.name, path_, failure_.value_or("")}; }
  const char *mechanism() const { return set_ ? tare_path_name(set_->details()[0].path) : ""; }

 private:
  template <typename Step>
  void attempt(Step step) {
    if (failure_) return;
    try {
      step();
    } catch (const Error &error) {
      failure_ = error.what();
    }
  }

  double least_of_a_few() {
    std::array<uint64_t, 16> timings{};
    operation_.time(set_->get(), batch_, timings.data(), timings.size());
    return static_cast<double>(*std::min_element(timings.begin(), timings.end()));
  }

  void choose_batch() {
    const double long_enough = timer_.least_cost + least_steps * timer_.step;
    while (batch_ < largest_batch && least_of_a_few() < long_enough) batch_ *= 2;
  }

  // Only the timer's least cost is taken out, so that any error makes a call look dearer.
  double per_call(double share) const {
    const double net = std::max(quantile(timings_, share) - timer_.least_cost, 0.0);
    return net * timer_.ns_per_tick / static_cast<double>(batch_);
  }

  const Timer &timer_;
  const Operation &operation_;
  Path path_;
  std::optional<CounterSet> set_;
  size_t batch_ = 1;
  std::vector<uint64_t> timings_;
  std::optional<std::string> failure_;
};

void compare_paths(Study &study, const Operation &operation) {
  Series user(study, operation, Path::user), syscall(study, operation, Path::syscall);
  for (size_t round = 0; round < rounds; round++) {
    user.run_round(round);
    syscall.run_round(round);
  }

  std::optional<Result> fast = user.result();
  const std::optional<Result> slow = syscall.result();
  if (fast) {
    if (slow && fast->median > 0) fast->speedup = slow->median / fast->median;
    study.user_mechanism = user.mechanism();
    study.results.push_back(*fast);
  } else {
    study.missing.push_back(user.missing());
  }
  if (slow) {
    study.results.push_back(*slow);
  } else {
    study.missing.push_back(syscall.missing());
  }
}

}  // namespace

Study run_study(size_t iterations) {
  Study study{choose_events(), "", calibrate_timer(), iterations, {}, {}};
  for (const Operation &operation : operations()) compare_paths(study, operation);
  if (study.results.empty()) throw Error(study.missing.back().reason);
  return study;
}

}  // namespace tare::cli::cost
