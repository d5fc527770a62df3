#include "judge/sentences.h"

#include <fmt/format.h>

#include "diff/output.h"
#include "report/notes.h"
#include "report/wording.h"

namespace tare::cli::diff {
namespace {

std::string advice(const judge::Judgement &judgement) {
  constexpr uint64_t usual_repeats = 20;
  constexpr const char *in_turns = "`tare compare` runs the two in turns, and tells more.";
  const std::optional<judge::Forecast> more = judgement.forecast();
  if (!more) return fmt::format("More runs are unlikely to tell. {}", in_turns);
  const judge::Measurements &measurements = judgement.measurements();
  const uint64_t all = std::min(measurements.runs(before), measurements.runs(after)) + more->runs;
  const std::string runs = quantity(more->runs, "more run");
  return fmt::format("{} Record both again with `tare run -r {}`. {}",
                     more->is_minimum ? fmt::format("It takes at least {} of each to tell.", runs)
                                      : fmt::format("About {} of each might tell.", runs),
                     std::max(all, usual_repeats), in_turns);
}

}  // namespace

std::vector<std::string> notes_on(const Comparison &comparison) {
  const report::Report &a = comparison.side(before).example;
  const report::Report &b = comparison.side(after).example;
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

std::vector<std::string> conclusion(const Outcome &outcome) {
  return judge::conclusion(outcome.judgement, advice(outcome.judgement));
}

}  // namespace tare::cli::diff
