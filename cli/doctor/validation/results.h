// What a validation found. A `const char *` here is always fixed text of tare's own, so it is safe
// in a report that is sent to others.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "doctor/validation/core.h"

namespace tare::cli::validation {

enum class Verdict : uint8_t { passed, failed, not_checked };

inline const char *verdict_name(Verdict verdict) {
  if (verdict == Verdict::not_checked) return "not checked";
  return verdict == Verdict::passed ? "passed" : "failed";
}

// One preset on one kernel. Each count is the long run's minus the short run's.
struct Check {
  std::string kernel;
  const char *tolerance;
  Verdict verdict = Verdict::not_checked;
  const char *reason = "";  // why it is not checked
  std::optional<int64_t> expected = {};
  int64_t least = 0, most = 0;          // allowed
  std::optional<int64_t> counted = {};  // the median of `repeats`
  std::vector<int64_t> repeats = {};    // of the last attempt
  int attempts = 0;
};

struct Operand {
  uint64_t type, config, config1;
};

struct PresetResult {
  std::string name;
  std::string formula;
  std::vector<Operand> operands = {};
  Verdict verdict = Verdict::not_checked;
  const char *reason = "";  // unless the checks say it all
  std::string cause = {};   // the library's words for that, which may name a file
  std::vector<Check> checks = {};
};

struct ReadCost {
  const char *path;
  double ns;
};

struct CoreResult {
  std::string pmu;
  int counters;
  const char *reason = "";  // why nothing was tried
  std::string cause = {};
  Caches caches = {};
  std::vector<PresetResult> presets = {};
  std::vector<ReadCost> read_costs = {};
};

struct Validation {
  const char *reason = "";  // why nothing was tried
  std::vector<CoreResult> cores = {};

  size_t count(Verdict verdict) const {
    size_t found = 0;
    for (const CoreResult &core : cores) {
      for (const PresetResult &preset : core.presets) found += preset.verdict == verdict;
    }
    return found;
  }

  Verdict verdict() const {
    if (count(Verdict::failed)) return Verdict::failed;
    return count(Verdict::passed) ? Verdict::passed : Verdict::not_checked;
  }
};

}  // namespace tare::cli::validation
