#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/command_line.h"

namespace tare::cli::judge {

struct Threshold {
  std::string event;  // empty for a bare threshold, such as "5%", which names no event
  double percent;
};

// Declares --threshold, which takes "5", "5%" or "EVENT=5%". `bare` is for the help, and says what
// the first two forms apply to.
void declare_thresholds(CommandLine &line, std::vector<Threshold> &thresholds,
                        const std::string &bare);

// In percent, by event.
using Limits = std::vector<std::optional<double>>;

// A bare threshold goes to the events `asked`, unless they have their own. Throws a UsageError for
// an event that is not among `names`.
Limits limits_for(const std::vector<Threshold> &thresholds, const std::vector<std::string> &names,
                  const std::vector<size_t> &asked);

}  // namespace tare::cli::judge
