#include "compare/series.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "compare/runner.h"
#include "judge/event_names.h"
#include "judge/sentences.h"
#include "support/progress.h"
#include "support/wording.h"

namespace tare::cli::compare {
namespace {

using judge::Check;
using judge::Verdict;

// The medians and spreads of fewer say little.
constexpr size_t least_rounds = 10;

// Those of -e, or else the times. The elapsed time is left out where it adds nothing to the CPU
// time but the noise of other programs.
std::vector<size_t> asked_events(const Request &request, const judge::Measurements &measurements,
                                 bool only_compute) {
  const std::vector<std::string> names = measurements.event_names();
  std::vector<std::string> wanted = request.asked;
  if (wanted.empty()) {
    wanted = {judge::cpu_time, judge::task_clock};
    const bool has_every_cpu_time = measurements.tree().size() == 0 ||
                                    std::count(names.begin(), names.end(), judge::task_clock);
    if (!only_compute || !has_every_cpu_time) wanted.emplace_back(judge::elapsed);
  }
  std::vector<size_t> asked;
  for (size_t event = 0; event < names.size(); event++) {
    if (std::count(wanted.begin(), wanted.end(), names[event])) asked.push_back(event);
  }
  return asked;
}

// The interval is narrow beside the change, or shows it to be under 1%.
bool is_precise(const inference::Change &change) {
  if (change.low == change.high || (change.low >= -1 && change.high <= 1)) return true;
  const double low = std::log1p(change.low / 100), high = std::log1p(change.high / 100);
  return change.is_clear() &&
         high - low <= std::max(.01, std::min(std::abs(low), std::abs(high)) / 2);
}

// A command that has exceeded one threshold needs no verdict on the others.
bool is_answer_clear(const Request &request, const judge::Judgement &judgement, bool only_compute) {
  const std::vector<size_t> asked = asked_events(request, judgement.measurements(), only_compute);
  std::vector<bool> has_failed(request.commands.size());
  for (const Check &check : judgement.checks()) {
    if (check.verdict == Verdict::exceeded) has_failed[check.side] = true;
  }
  return std::all_of(judgement.checks().begin(), judgement.checks().end(), [&](const Check &check) {
    if (check.lacks_counts() || has_failed[check.side]) return true;
    if (!request.thresholds.empty()) return check.verdict != Verdict::unknown;
    return is_precise(check.change) || !std::count(asked.begin(), asked.end(), check.event);
  });
}

std::string answer_so_far(const judge::Judgement &judgement, bool only_compute) {
  const inference::Change &change = change_in_time(judgement, 1, only_compute);
  return change.has_interval() ? ", B's time " + judge::interval_text(change) : "";
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class StoppingRule {
 public:
  StoppingRule(const Request &request, const judge::Measurements &measurements)
      : request_(request),
        measurements_(measurements),
        seconds_(std::chrono::duration<double>(request.time.value_or(default_time)).count()) {}
  StoppingRule(const StoppingRule &) = delete;
  StoppingRule &operator=(const StoppingRule &) = delete;
  ~StoppingRule() { clear_progress(); }

  double seconds() const { return seconds_since(start_); }

  // Of the most that the series may take.
  void show_progress() const {
    const auto rounds = static_cast<double>(measurements_.runs(0));
    double share = request_.rounds && !request_.time ? 0 : seconds() / seconds_;
    if (request_.rounds) share = std::max(share, rounds / static_cast<double>(request_.rounds));
    if (!request_.rounds && !request_.time) {
      share = std::min(share, rounds / static_cast<double>(fewest_));
    }
    cli::show_progress(quantity(measurements_.runs(0), "round") + answer_, std::min(share, 1.0));
  }

  bool is_time_up() const {
    if (!request_.time && (request_.rounds || measurements_.runs(0) < fewest_)) return false;
    return seconds() >= seconds_;
  }

  // After each round.
  std::optional<Ending> ending(bool only_compute) {
    const size_t rounds = measurements_.runs(0);
    // A look takes longer as the rounds add up, so the looks thin out.
    if (rounds >= next_look_) {
      next_look_ = rounds + 1 + rounds / 8;
      const judge::Judgement judgement = judgement_of(request_, measurements_, only_compute);
      fewest_ = std::max(least_rounds, judgement.fewest_runs());
      answer_ = answer_so_far(judgement, only_compute);
      if (!request_.rounds && rounds >= fewest_ &&
          is_answer_clear(request_, judgement, only_compute)) {
        return Ending::clear;
      }
    }
    if (static_cast<int64_t>(rounds) == (request_.rounds ? request_.rounds : most_rounds)) {
      return Ending::rounds;
    }
    return is_time_up() ? std::optional(Ending::time) : std::nullopt;
  }

 private:
  const Request &request_;
  const judge::Measurements &measurements_;
  Clock::time_point start_ = Clock::now();
  double seconds_;
  size_t fewest_ = least_rounds, next_look_ = least_rounds;
  std::string answer_;
};

}  // namespace

const inference::Change &change_in_time(const judge::Judgement &judgement, size_t side,
                                        bool only_compute) {
  const std::optional<size_t> event = judge::find_spelling(
      judgement.measurements().event_names(), only_compute ? judge::cpu_time : judge::elapsed);
  return judgement.find(side, judge::whole_command, *event)->change;
}

judge::Judgement judgement_of(const Request &request, const judge::Measurements &measurements,
                              bool only_compute) {
  std::vector<size_t> all(measurements.events().size());
  std::iota(all.begin(), all.end(), size_t{0});
  return {measurements, judge::Design::rounds,
          judge::limits_for(request.thresholds, measurements.event_names(),
                            asked_events(request, measurements, only_compute)),
          all};
}

Series run_series(const Request &request, judge::Measurements &measurements) {
  Runner runner(request, measurements);
  StoppingRule rule(request, measurements);
  const auto show_progress = [&rule] { rule.show_progress(); };
  for (int64_t round = 0; round < request.warmup && !runner.interruption(); round++) {
    runner.run_round(true, show_progress);
    if (rule.is_time_up()) break;
  }
  const Clock::time_point warm = Clock::now();
  std::optional<Ending> ending;
  while (!ending) {
    runner.run_round(false, show_progress);
    ending = runner.interruption() ? Ending::interrupted : rule.ending(runner.only_compute());
  }
  const auto rounds = static_cast<double>(std::max<size_t>(measurements.runs(0), 1));
  return {*ending,        runner.interruption(),        runner.only_compute(),
          rule.seconds(), seconds_since(warm) / rounds, runner.notes()};
}

}  // namespace tare::cli::compare
