#include "judge/sentences.h"

#include <fmt/format.h>

#include <algorithm>

#include "compare/output.h"
#include "support/text.h"

namespace tare::cli::compare {
namespace {

using inference::Change;
using judge::label_of;

const Change &time_of(const Outcome &outcome, size_t side) {
  return change_in_time(outcome.judgement, side, outcome.series.only_compute);
}

std::string on_time(const Outcome &outcome, size_t side) {
  const Change &time = time_of(outcome, side);
  const std::string label = label_of(side);
  const char *as_long = outcome.series.only_compute ? "times as much CPU time" : "times as long";
  if (!time.has_interval()) {
    return fmt::format("There are too few rounds to say whether {} is faster than A.", label);
  }
  if (!time.is_clear()) {
    return fmt::format("Neither A nor {0} is clearly faster: {0} takes {1} {2}.", label,
                       interval_of_ratio(time), as_long);
  }
  return fmt::format("{} is faster than {}: {} takes {} {} ({}).", time.high < 0 ? label : "A",
                     time.high < 0 ? "A" : label, label, ratio_text(time), as_long,
                     interval_of_ratio(time));
}

// The changes in anything but that time that are beyond doubt.
std::vector<std::string> on_the_rest(const Outcome &outcome, size_t side) {
  const judge::Judgement &judgement = outcome.judgement;
  constexpr size_t most_named = 4;
  std::vector<std::string> lines;
  for (const bool lower : {true, false}) {
    std::vector<std::string> named;
    size_t count = 0;
    for (const judge::Check &check : judgement.checks()) {
      const Change &change = check.change;
      if (check.side != side || &change == &time_of(outcome, side)) continue;
      if (!(lower ? change.high < 0 : change.low > 0) || ++count > most_named) continue;
      named.push_back(judge::subject_of(check, judgement.measurements(), false) +
                      (change.percent ? " (" + judge::percent_text(*change.percent) + ")" : ""));
    }
    if (count > most_named) named.push_back(fmt::format("and {} more", count - most_named));
    if (count == 0) continue;
    lines.push_back(fmt::format("{} in {} than in A: {}.", lower ? "Lower" : "Higher",
                                label_of(side), join(named, ", ")));
  }
  return lines;
}

// The intervals hold together, so one that lies below all the others settles it.
std::optional<size_t> fastest(const Outcome &outcome) {
  std::vector<Change> times = {{0, 0, 0}};
  for (size_t side = 1; side < outcome.request.commands.size(); side++) {
    times.push_back(time_of(outcome, side));
  }
  for (size_t side = 0; side < times.size(); side++) {
    const auto is_slower = [&](const Change &other) { return other.low > times[side].high; };
    const auto slower = static_cast<size_t>(std::count_if(times.begin(), times.end(), is_slower));
    if (slower == times.size() - 1) return side;
  }
  return std::nullopt;
}

std::string advice(const Outcome &outcome) {
  const std::optional<judge::Forecast> more = outcome.judgement.forecast();
  if (!more) return "The change is so near the threshold that more rounds are unlikely to tell.";
  const uint64_t all = outcome.judgement.measurements().runs(0) + more->runs;
  const std::string rounds = quantity(more->runs, "more round");
  if (more->is_minimum) return fmt::format("It takes at least {} to tell.", rounds);
  if (all > most_rounds) {
    return fmt::format("It would take about {} to tell, which is more than tare makes.", rounds);
  }
  const double seconds = static_cast<double>(all) * outcome.series.seconds_a_round;
  return fmt::format("About {} would probably tell. Allow for them with --time {}s{}.", rounds,
                     inference::round_forecast(std::max(seconds + 1, 1.0)),
                     outcome.request.rounds ? ", in place of --rounds" : "");
}

}  // namespace

std::string describe_series(const Outcome &outcome) {
  constexpr const char *endings[] = {", until the answer was clear", ", until the time was up", "",
                                     ", until tare was interrupted"};
  return fmt::format("{} in {}{}.", quantity(outcome.judgement.measurements().runs(0), "round"),
                     short_time(outcome.series.seconds * 1e9),
                     endings[static_cast<size_t>(outcome.series.ending)]);
}

std::string key_to_tables(const Outcome &outcome) {
  const judge::Measurements &measurements = outcome.judgement.measurements();
  std::string key =
      "The spread is the range of the middle half. The ratio is to A, round by round.";
  if (measurements.tree().size() == 0) return key;
  return fmt::format("{} Regions' values are {}.", key, judge::describe(measurements.basis()));
}

std::vector<std::string> summary(const Outcome &outcome) {
  const judge::Judgement &judgement = outcome.judgement;
  const size_t sides = judgement.measurements().sides();
  if (judgement.checks().empty()) return {"No round was finished, so nothing is known."};
  std::vector<std::string> lines;
  if (sides > 2) {
    const std::optional<size_t> best = fastest(outcome);
    lines.push_back(best ? label_of(*best) + " is the fastest." : "None is clearly the fastest.");
  }
  for (size_t side = 1; side < sides; side++) {
    lines.push_back(on_time(outcome, side));
    for (std::string &line : on_the_rest(outcome, side)) lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<std::string> notes_on(const Outcome &outcome) {
  const judge::Measurements &measurements = outcome.judgement.measurements();
  std::vector<std::string> notes = outcome.series.notes;
  if (outcome.series.only_compute) {
    notes.emplace_back(
        "The commands only compute, so their CPU time says which is faster. The elapsed time "
        "adds what other programs took from them.");
  }
  for (const judge::Check &check : outcome.judgement.checks()) {
    if (check.verdict != judge::Verdict::passed) continue;
    if (const size_t rounds = outcome.judgement.rounds_far_above(check)) {
      notes.push_back(fmt::format(
          "{} keeps to the threshold in the median round, but was far above it in {} of {}.",
          judge::subject_of(check, measurements), with_commas(rounds),
          with_commas(measurements.runs(0))));
    }
  }
  return notes;
}

std::vector<std::string> conclusion(const Outcome &outcome) {
  if (outcome.judgement.checks().empty()) return {};
  return judge::conclusion(outcome.judgement, advice(outcome));
}

}  // namespace tare::cli::compare
