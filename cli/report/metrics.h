// A metric's value for a call path, from the net inclusive counts of its threads and of the workers
// that ran under it.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "report/region_profile.h"
#include "support/formulas.h"

namespace tare::cli::report {

struct MetricValue {
  double value;
  bool estimated;
  bool within_noise;
};

class Metric {
 public:
  // The formula's counts are the profile's events. Without a formula it never has a value.
  Metric(const RegionProfile &profile, std::string label, std::string its_unit,
         std::optional<Formula> formula);

  // Nothing unless every count is whole, and each divisor stands clear of its noise. `sums` is
  // `total` or a member's share of it.
  std::optional<MetricValue> of(const PathSums &sums, const PathSums &total) const;

  // Elapsed time among them, if it is used. None if one is missing.
  const std::vector<size_t> &events() const { return events_; }
  // Those for which of() needs the profile to have kept rates.
  std::vector<size_t> rate_events() const;
  // The numerator and the denominator, if it is one event over another.
  std::optional<std::pair<size_t, size_t>> as_quotient() const;
  const char *formula() const { return formula_ ? (*formula_)->formula : ""; }
  const char *missing() const { return formula_ ? (*formula_)->missing : ""; }
  // The values of threads that ran at once add up. Any other metric is a formula of sums.
  bool is_rate() const { return is_rate_; }
  // It sets some threads' own counts against those of their whole machine.
  bool mixes_scopes() const { return machine_event_ && has_own_event_; }

  std::string name;
  std::string unit;

 private:
  Status status_of_scopes(const PathSums &sums, const PathSums &total) const;
  double input(size_t event, const PathSums &sums, const Amount &amount) const;
  double evaluate(const std::vector<double> &inputs) const;

  const RegionProfile *profile_;
  std::optional<Formula> formula_;
  std::vector<size_t> events_;
  std::optional<size_t> machine_event_;
  bool has_own_event_ = false;
  bool is_rate_ = false;
};

}  // namespace tare::cli::report
