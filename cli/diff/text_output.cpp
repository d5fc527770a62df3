#include "diff/output.h"
#include "judge/sentences.h"
#include "report/notes.h"
#include "report/tree_table.h"
#include "report/wording.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::diff {
namespace {

void write_heading(const Comparison &comparison, size_t side) {
  const report::Report &run = comparison.side(side).example;
  std::string description = report::describe_run(run);
  if (const size_t repeats = comparison.measurements().runs(side); repeats > 1) {
    description +=
        fmt::format("\nIt is one of {}, whose medians are shown.", quantity(repeats, "repeat"));
  }
  const char *lead = side == before ? "A: " : "B: ";
  for (const std::string_view line : split(description, '\n')) {
    write_out(paragraph(line, std::exchange(lead, "   ")));
  }
  if (run.other_runs.empty() || run.location == comparison.side(1 - side).example.location) return;
  write_out(
      paragraph(report::note_on_other_runs(run, side == before ? "--run-a" : "--run-b"), lead));
}

std::string change_cell(const Difference &difference, report::StatusSigns &signs) {
  if (!difference.a) return "new";
  if (!difference.b) return "gone";
  if (!difference.known()) return signs.missing();
  return signs.with_sign(judge::percent_text(difference.percent()),
                         difference.estimated() ? report::Status::estimated : report::Status::exact,
                         difference.within_noise());
}

std::string interval_cell(const judge::Check *check) {
  if (!check || !check->change.has_interval() || check->change.low == check->change.high) return "";
  return judge::interval_text(check->change);
}

std::string change_table(const Outcome &outcome, size_t event, const std::vector<PathId> &paths,
                         report::StatusSigns &signs) {
  const judge::Measurements &measurements = outcome.comparison.measurements();
  const auto figure_cell = [&](const std::optional<judge::Figure> &figure) {
    if (!figure) return std::string();
    return signs.with_sign(judge::value_text(figure->value, measurements.events()[event]),
                           figure->status, figure->noise > 0 && figure->value <= figure->noise);
  };
  const auto calls_cell = [&](size_t side, PathId path) {
    const std::optional<uint64_t> calls = measurements.calls(side, path);
    return calls ? short_count(static_cast<double>(*calls)) : "";
  };

  report::TreeTable table(judge::title_of(measurements.events()[event]), {{"calls", "A"},
                                                                          {"calls", "B"},
                                                                          {"net", "A"},
                                                                          {"net", "B"},
                                                                          {"", "change"},
                                                                          {"", "interval"},
                                                                          {"", ""}});
  for (const PathId path : paths) {
    const Difference difference = outcome.comparison.difference(path, event);
    const judge::Check *check = outcome.judgement.find(after, path, event);
    table.add(measurements.tree(), path,
              {calls_cell(before, path), calls_cell(after, path), figure_cell(difference.a),
               figure_cell(difference.b), change_cell(difference, signs), interval_cell(check),
               judge::verdict_cell(check)});
  }
  return table.render();
}

}  // namespace

void write_text(const Outcome &outcome, size_t limit) {
  const Comparison &comparison = outcome.comparison;
  const judge::Measurements &measurements = comparison.measurements();
  write_heading(comparison, before);
  write_heading(comparison, after);

  const std::vector<PathId> paths = measurements.paths(limit);
  report::StatusSigns signs;
  for (const size_t event : outcome.judgement.events()) {
    if (measurements.events()[event].was_counted) {
      write_out(change_table(outcome, event, paths, signs));
    }
  }
  print_out(
      "\n{}Values are {}.\n{}{}{}", report::note_on_limit(paths.size(), measurements.tree().size()),
      judge::describe(measurements.basis()), signs.legend(),
      report::notes_as_text(notes_on(comparison)), judge::conclusion_as_text(conclusion(outcome)));
}

}  // namespace tare::cli::diff
