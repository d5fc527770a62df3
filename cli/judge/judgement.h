// Works out each change and its confidence interval, and judges it against its threshold.
#pragma once

#include <map>
#include <tuple>

#include "inference/batches.h"
#include "inference/rounds.h"
#include "judge/measurements.h"
#include "judge/thresholds.h"

namespace tare::cli::judge {

enum class Verdict : uint8_t { unchecked, passed, unknown, exceeded };

const char *verdict_name(Verdict verdict);

// How the runs were made. `tare compare` alternates the programs in rounds. `tare diff` has one
// batch of runs for each.
enum class Design : uint8_t { rounds, batches };

// One side against A, for one event on one path.
struct Check {
  size_t side;
  PathId path;
  size_t event;
  inference::Change change = {};
  Verdict verdict = Verdict::unchecked;

  // If so, more runs would not help.
  bool lacks_counts() const { return !change.percent; }
};

// The further runs of each side that would settle a verdict.
struct Forecast {
  uint64_t runs;
  bool is_minimum;  // they are needed for any interval at all, and may not be enough
};

// The intervals are corrected for their number. With 95% confidence, all the values that have a
// threshold lie in their intervals at once. The same holds, separately, for the other values.
class Judgement {
 public:
  // It checks the `shown` events and those that have a limit. The measurements must outlast it.
  Judgement(const Measurements &measurements, Design design, Limits limits,
            std::vector<size_t> shown);

  const Measurements &measurements() const { return measurements_; }
  const std::vector<size_t> &events() const { return events_; }
  std::optional<double> threshold(size_t event) const { return limits_[event]; }

  const std::vector<Check> &checks() const { return checks_; }
  const Check *find(size_t side, PathId path, size_t event) const;
  size_t count(Verdict verdict) const;

  // `unchecked` if there is no threshold. It is never `passed` if no value could be checked.
  Verdict verdict() const;
  int exit_status() const;
  // Totals that lack some processes would pass for an improvement.
  bool lacks_processes() const;
  // So would the totals of a program that died. Gives a path on which B may have died, having made
  // fewer calls than A.
  std::optional<PathId> path_cut_short() const;

  // How many runs each side needs before every value has an interval.
  size_t fewest_runs() const;
  // For an unknown verdict. Nothing if no number of runs is likely to do.
  std::optional<Forecast> forecast() const;
  // For rounds only; see Rounds::far_above().
  size_t rounds_far_above(const Check &check) const;

 private:
  double risk(bool has_threshold) const;
  size_t fewest_runs(bool has_threshold) const;
  inference::Rounds rounds_of(const Check &check) const;
  std::optional<inference::Batches> batches_of(const Check &check) const;
  inference::Change change_between_batches(const Check &check) const;
  std::optional<Forecast> forecast(const Check &check) const;

  const Measurements &measurements_;
  Design design_;
  Limits limits_;
  std::vector<size_t> events_;
  std::vector<Check> checks_;
  std::map<std::tuple<size_t, PathId, size_t>, size_t> index_;
  size_t with_threshold_ = 0;
};

}  // namespace tare::cli::judge
