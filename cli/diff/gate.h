// Thresholds, and whether a comparison keeps to them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diff/comparison.h"

namespace tare::cli::diff {

struct Threshold {
  std::string event;  // empty for every event shown
  double percent;
};

// "5", "5%" or "EVENT=5%". Throws a UsageError.
Threshold parse_threshold(const std::string &text);

enum class Verdict : uint8_t { unchecked, passed, exceeded, unknown };

const char *verdict_name(Verdict verdict);

struct Failure {
  PathId path;
  size_t event;
  Verdict verdict;
};

class Gate {
 public:
  // Events that a threshold names are added to `shown`.
  Gate(const Comparison &comparison, const std::vector<Threshold> &thresholds,
       std::vector<size_t> &shown);

  bool is_set() const { return is_set_; }
  std::optional<double> threshold(size_t event) const { return percents_[event]; }

  // A count that is missing is `unknown`, and fails. A path is not checked if only one run has it,
  // or neither finished a call of it.
  Verdict judge(const Change &change, size_t event) const;

  const std::vector<Failure> &failures() const { return failures_; }
  size_t passes() const { return passes_; }
  // Totals that lack some processes would pass for an improvement.
  bool lacks_processes() const { return lacks_processes_; }
  // A gate that checked nothing has not passed.
  bool passed() const {
    return !is_set_ || (failures_.empty() && passes_ > 0 && !lacks_processes_);
  }

 private:
  bool is_set_;
  bool lacks_processes_ = false;
  std::vector<std::optional<double>> percents_;  // by event
  std::vector<Failure> failures_;
  size_t passes_ = 0;
};

}  // namespace tare::cli::diff
