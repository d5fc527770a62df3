#include "diff/gate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::diff {

Threshold parse_threshold(const std::string &text) {
  const size_t equals = text.rfind('=');
  std::string_view typed = trim(std::string_view(text).substr(equals + 1));
  if (!typed.empty() && typed.back() == '%') typed.remove_suffix(1);
  const std::string number(trim(typed));
  char *end = nullptr;
  const double percent = std::strtod(number.c_str(), &end);
  if (number.empty() || *end || number.find_first_not_of("+.0123456789") != std::string::npos) {
    throw UsageError(fmt::format(
        "--threshold takes a percentage such as 2.5% or instructions=1%, not \"{}\".", text));
  }
  return {equals == std::string::npos ? "" : std::string(trim(text.substr(0, equals))), percent};
}

const char *verdict_name(Verdict verdict) {
  constexpr const char *names[] = {"unchecked", "passed", "exceeded", "unknown"};
  return names[static_cast<size_t>(verdict)];
}

Gate::Gate(const Comparison &comparison, const std::vector<Threshold> &thresholds,
           std::vector<size_t> &shown)
    : is_set_(!thresholds.empty()), percents_(comparison.event_names().size()) {
  for (const Threshold &threshold : thresholds) {
    if (!threshold.event.empty()) continue;
    for (const size_t event : shown) percents_[event] = threshold.percent;
  }
  for (const Threshold &threshold : thresholds) {
    if (threshold.event.empty()) continue;
    const size_t event = report::find_event(comparison.event_names(), threshold.event);
    percents_[event] = threshold.percent;
    if (std::find(shown.begin(), shown.end(), event) == shown.end()) shown.push_back(event);
  }
  if (!is_set_) return;
  lacks_processes_ = !comparison.basis().per_call &&
                     comparison.report(Comparison::after).profile.processes.size() <
                         comparison.report(Comparison::before).profile.processes.size();

  for (const PathId path : comparison.tree().in_order(comparison.weights())) {
    for (const size_t event : shown) {
      const Verdict verdict = judge(comparison.change(path, event), event);
      if (verdict == Verdict::passed) passes_++;
      if (verdict > Verdict::passed) failures_.push_back({path, event, verdict});
    }
  }
}

Verdict Gate::judge(const Change &change, size_t event) const {
  if (!percents_[event] || !change.before || !change.after || !change.has_calls)
    return Verdict::unchecked;
  if (!change.known()) return Verdict::unknown;
  const bool exceeds = change.percent() > *percents_[event] && !change.within_noise();
  return exceeds ? Verdict::exceeded : Verdict::passed;
}

}  // namespace tare::cli::diff
