#include "judge/judgement.h"

#include <algorithm>

#include "judge/event_names.h"

namespace tare::cli::judge {
namespace {

using report::Status;

std::vector<inference::Bounds> bounds_of(const std::vector<Figure> &figures) {
  std::vector<inference::Bounds> bounds(figures.size());
  for (size_t run = 0; run < figures.size(); run++) {
    const Figure &figure = figures[run];
    if (figure.is_counted() && !figure.at_most) bounds[run].least = figure.value;
    if (figure.status <= Status::estimated) bounds[run].most = figure.value;
  }
  return bounds;
}

Verdict verdict_on(const inference::Change &change, double threshold) {
  if (change.low > threshold) return Verdict::exceeded;
  return change.high <= threshold ? Verdict::passed : Verdict::unknown;
}

}  // namespace

const char *verdict_name(Verdict verdict) {
  constexpr const char *names[] = {"unchecked", "passed", "unknown", "exceeded"};
  return names[static_cast<size_t>(verdict)];
}

Judgement::Judgement(const Measurements &measurements, Design design, Limits limits,
                     std::vector<size_t> shown)
    : measurements_(measurements),
      design_(design),
      limits_(std::move(limits)),
      events_(std::move(shown)) {
  for (size_t event = 0; event < limits_.size(); event++) {
    if (limits_[event] && !std::count(events_.begin(), events_.end(), event)) {
      events_.push_back(event);
    }
  }
  for (const PathId path : measurements.paths()) {
    for (size_t side = 1; side < measurements.sides(); side++) {
      if (!measurements.can_compare(side, path)) continue;
      for (const size_t event : events_) {
        if (!measurements.applies(event, path)) continue;
        index_[{side, path, event}] = checks_.size();
        checks_.push_back({side, path, event});
        with_threshold_ += limits_[event].has_value();
      }
    }
  }
  for (Check &check : checks_) {
    check.change =
        design == Design::rounds ? rounds_of(check).change() : change_between_batches(check);
    if (limits_[check.event]) check.verdict = verdict_on(check.change, *limits_[check.event]);
  }
}

// Bonferroni's correction.
double Judgement::risk(bool has_threshold) const {
  const size_t values = has_threshold ? with_threshold_ : checks_.size() - with_threshold_;
  return .05 / static_cast<double>(std::max<size_t>(values, 1));
}

inference::Rounds Judgement::rounds_of(const Check &check) const {
  return {bounds_of(measurements_.figures(0, check.path, check.event)),
          bounds_of(measurements_.figures(check.side, check.path, check.event)),
          risk(limits_[check.event].has_value())};
}

std::optional<inference::Batches> Judgement::batches_of(const Check &check) const {
  std::vector<double> a, b;
  for (const size_t side : {size_t{0}, check.side}) {
    for (const Figure &figure : measurements_.figures(side, check.path, check.event)) {
      if (!figure.is_whole()) return std::nullopt;
      (side == 0 ? a : b).push_back(figure.value);
    }
  }
  double machine = 0;
  if (const Event &event = measurements_.events()[check.event];
      event.unit == "ns" || counts_cycles(event.name)) {
    const double before = measurements_.mark_ns(0), after = measurements_.mark_ns(check.side);
    if (before > 0 && after > 0) machine = inference::percent_change(before, after);
  }
  return inference::Batches(a, b, risk(limits_[check.event].has_value()), machine);
}

inference::Change Judgement::change_between_batches(const Check &check) const {
  const std::optional<inference::Batches> batches = batches_of(check);
  if (!batches) return {};
  const inference::Change change = batches->change();
  const std::optional<double> slack = measurements_.events()[check.event].slack;
  if (change.has_interval() || !slack) return change;
  const Figure a = typical(measurements_.figures(0, check.path, check.event));
  const Figure b = typical(measurements_.figures(check.side, check.path, check.event));
  if (std::max(a.status, b.status) != Status::exact) return change;
  const auto calls = static_cast<double>(*measurements_.calls(0, check.path));
  const double share = measurements_.basis().per_call ? 1 / std::max(calls, 1.0) : 1;
  return batches->change_of_repeatable(*slack * share + a.noise + b.noise);
}

const Check *Judgement::find(size_t side, PathId path, size_t event) const {
  const auto found = index_.find({side, path, event});
  return found == index_.end() ? nullptr : &checks_[found->second];
}

size_t Judgement::count(Verdict verdict) const {
  const auto has_it = [verdict](const Check &check) { return check.verdict == verdict; };
  return static_cast<size_t>(std::count_if(checks_.begin(), checks_.end(), has_it));
}

bool Judgement::lacks_processes() const {
  return design_ == Design::batches && !measurements_.basis().per_call &&
         measurements_.processes(1) < measurements_.processes(0);
}

// Many healthy programs end by _exit, so a missing end counts only if the calls are fewer too. In
// rounds, a death shows in the exit status instead.
std::optional<PathId> Judgement::path_cut_short() const {
  if (design_ != Design::batches || !measurements_.may_have_ended_early(1)) return std::nullopt;
  for (const PathId path : measurements_.paths()) {
    uint64_t needed = measurements_.calls(0, path).value_or(0);
    if (measurements_.basis().per_call) needed = std::min<uint64_t>(needed, 1);
    if (measurements_.calls(1, path).value_or(0) < needed) return path;
  }
  return std::nullopt;
}

Verdict Judgement::verdict() const {
  const auto is_set = [](std::optional<double> limit) { return limit.has_value(); };
  if (std::none_of(limits_.begin(), limits_.end(), is_set)) return Verdict::unchecked;
  if (count(Verdict::exceeded)) return Verdict::exceeded;
  const bool is_open =
      count(Verdict::unknown) || !count(Verdict::passed) || lacks_processes() || path_cut_short();
  return is_open ? Verdict::unknown : Verdict::passed;
}

int Judgement::exit_status() const {
  constexpr int statuses[] = {0, 0, 4, 3};
  return statuses[static_cast<size_t>(verdict())];
}

size_t Judgement::fewest_runs(bool has_threshold) const {
  return design_ == Design::rounds ? inference::Rounds::fewest(risk(has_threshold))
                                   : inference::Batches::fewest(risk(has_threshold));
}

size_t Judgement::fewest_runs() const {
  return std::max(fewest_runs(true), fewest_runs(false));
}

std::optional<Forecast> Judgement::forecast(const Check &check) const {
  if (check.lacks_counts()) return std::nullopt;
  const size_t runs = std::min(measurements_.runs(0), measurements_.runs(check.side));
  if (const size_t fewest = fewest_runs(true); runs < fewest) return Forecast{fewest - runs, true};
  const double limit = *limits_[check.event];
  const std::optional<uint64_t> more = design_ == Design::rounds
                                           ? rounds_of(check).more_to_settle(limit)
                                           : batches_of(check)->more_to_settle(limit);
  return more ? std::optional(Forecast{*more, false}) : std::nullopt;
}

// To fail takes one value that is beyond its threshold, and to pass takes all.
std::optional<Forecast> Judgement::forecast() const {
  if (verdict() != Verdict::unknown) return std::nullopt;
  std::optional<Forecast> to_fail, to_pass;
  bool can_pass = !lacks_processes() && !path_cut_short();
  for (const Check &check : checks_) {
    if (check.verdict != Verdict::unknown) continue;
    const std::optional<Forecast> own = forecast(check);
    can_pass = can_pass && own;
    if (!own) continue;
    if (!to_pass || own->runs > to_pass->runs) to_pass = own;
    const bool leans_beyond = *check.change.percent > *limits_[check.event];
    if (leans_beyond && (!to_fail || own->runs < to_fail->runs)) to_fail = own;
  }
  return to_fail || !can_pass ? to_fail : to_pass;
}

size_t Judgement::rounds_far_above(const Check &check) const {
  return rounds_of(check).far_above(limits_[check.event].value_or(0));
}

}  // namespace tare::cli::judge
