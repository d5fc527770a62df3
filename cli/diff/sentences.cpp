#include <fmt/core.h>

#include <cmath>

#include "diff/output.h"
#include "report/notes.h"
#include "report/wording.h"

namespace tare::cli::diff {

std::vector<std::string> notes_on(const Comparison &comparison) {
  const report::Report &a = comparison.report(Comparison::before);
  const report::Report &b = comparison.report(Comparison::after);
  std::vector<std::string> notes;
  if (a.profile.processes.size() != b.profile.processes.size() ||
      a.profile.threads != b.profile.threads) {
    const auto size_of = [](const report::RegionProfile &profile) {
      return quantity(profile.threads, "thread") + " in " +
             quantity(profile.processes.size(), "process", "processes");
    };
    notes.push_back(fmt::format("A sums {}, and B {}.", size_of(a.profile), size_of(b.profile)));
  }
  for (const std::string &note : report::notes_on(a)) notes.push_back("A: " + note);
  for (const std::string &note : report::notes_on(b)) notes.push_back("B: " + note);
  return notes;
}

std::string percent_text(const Change &change) {
  const double percent = change.percent();
  if (std::isinf(percent)) return "from 0";
  if (percent == 0) return "0%";
  if (percent >= 1e4) return short_count(std::round(percent / 100 + 1)) + 'x';
  return std::abs(percent) < 0.05 ? fmt::format("{:+.1g}%", percent)
                                  : fmt::format("{:+.1f}%", percent);
}

std::vector<std::string> conclusion(const Outcome &outcome) {
  const auto &[comparison, gate, events] = outcome;
  if (!gate.is_set()) return {};
  if (gate.passed()) {
    return {fmt::format("Passed: {} kept to the threshold.", quantity(gate.passes(), "value"))};
  }
  if (gate.failures().empty() && gate.lacks_processes()) {
    return {"Failed: B has fewer processes than A, so its totals prove nothing. Try --per-call."};
  }
  if (gate.failures().empty()) return {"Failed: the runs have no finished call path in common."};

  constexpr size_t most_named = 20;
  const size_t count = gate.failures().size();
  std::vector<std::string> lines = {fmt::format("Failed: {} of {}{}", quantity(count, "value"),
                                                count + gate.passes(),
                                                count > most_named ? ", among them:" : ":")};
  for (size_t i = 0; i < std::min(count, most_named); i++) {
    const auto [path, event, verdict] = gate.failures()[i];
    const std::string what = fmt::format("{} in {}", comparison.event_names()[event],
                                         in_quotes(comparison.tree().full_name(path)));
    lines.push_back(verdict == Verdict::unknown
                        ? what + " cannot be checked, as a run lacks all or part of the count."
                        : fmt::format("{} rose {}; the threshold is {}%.", what,
                                      percent_text(comparison.change(path, event)),
                                      *gate.threshold(event)));
  }
  return lines;
}

}  // namespace tare::cli::diff
