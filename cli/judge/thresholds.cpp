#include "judge/thresholds.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>

#include "judge/event_names.h"
#include "report/region_profile.h"
#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::judge {
namespace {

Threshold parse_threshold(const std::string &text) {
  const size_t equals = text.rfind('=');
  std::string_view typed = trim(std::string_view(text).substr(equals + 1));
  if (!typed.empty() && typed.back() == '%') typed.remove_suffix(1);
  const std::string number(trim(typed));
  char *end = nullptr;
  const double percent = std::strtod(number.c_str(), &end);
  if (number.empty() || *end || number.find_first_not_of("+.0123456789") != std::string::npos ||
      std::isinf(percent)) {
    throw UsageError(fmt::format(
        "--threshold takes a percentage such as 2.5% or instructions=1%, not \"{}\".", text));
  }
  return {equals == std::string::npos ? "" : std::string(trim(text.substr(0, equals))), percent};
}

}  // namespace

void declare_thresholds(CommandLine &line, std::vector<Threshold> &thresholds,
                        const std::string &bare) {
  line.option(
      "--threshold", "[EVENT=]PERCENT",
      [&thresholds](const std::string &text) { thresholds.push_back(parse_threshold(text)); },
      fmt::format("Exit with 3 if a value rose by more than this, and with 4 if the runs cannot "
                  "tell. Without EVENT it judges {}. Repeat it to give events their own.",
                  bare));
}

Limits limits_for(const std::vector<Threshold> &thresholds, const std::vector<std::string> &names,
                  const std::vector<size_t> &asked) {
  Limits limits(names.size());
  for (const Threshold &threshold : thresholds) {
    if (!threshold.event.empty()) continue;
    for (const size_t event : asked) limits[event] = threshold.percent;
  }
  for (const Threshold &threshold : thresholds) {
    if (threshold.event.empty()) continue;
    const std::optional<size_t> event = find_spelling(names, threshold.event);
    limits[event ? *event : report::find_event(names, threshold.event)] = threshold.percent;
  }
  return limits;
}

}  // namespace tare::cli::judge
