#include "diff/output.h"
#include "report/notes.h"
#include "report/tree_table.h"
#include "report/wording.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::diff {
namespace {

void write_heading(const Comparison &comparison, Comparison::Side side) {
  const report::Report &run = comparison.report(side);
  const std::string description = report::describe_run(run);
  const char *lead = side == Comparison::before ? "A: " : "B: ";
  for (const std::string_view line : split(description, '\n')) {
    write_out(paragraph(line, std::exchange(lead, "   ")));
  }
  if (run.other_runs.empty() ||
      run.location == comparison.report(Comparison::Side(!side)).location) {
    return;
  }
  const char *option = side == Comparison::before ? "--run-a" : "--run-b";
  write_out(paragraph(report::note_on_other_runs(run, option), lead));
}

std::string change_cell(const Change &change, report::Marks &marks) {
  if (!change.before) return "new";
  if (!change.after) return "gone";
  if (!change.known()) return marks.missing();
  return marks.mark(percent_text(change),
                    change.estimated() ? report::Status::estimated : report::Status::exact,
                    change.within_noise());
}

std::string change_table(const Outcome &outcome, size_t event, const std::vector<PathId> &paths,
                         report::Marks &marks) {
  const Comparison &comparison = outcome.comparison;
  report::Event unit;
  unit.name = comparison.event_names()[event];
  unit.unit = comparison.unit(event);
  const auto figure_cell = [&](const std::optional<Figure> &figure) {
    if (!figure) return std::string();
    return marks.mark(report::short_value(figure->value, unit), figure->status,
                      figure->noise > 0 && figure->value <= figure->noise);
  };
  const auto calls_cell = [&](Comparison::Side side, PathId path) {
    const report::Tally *tally = comparison.tally(side, path);
    return tally ? short_count(static_cast<double>(tally->calls())) : "";
  };

  report::TreeTable table(
      report::title_of(unit),
      {{"calls", "A"}, {"calls", "B"}, {"net", "A"}, {"net", "B"}, {"", "change"}, {"", ""}});
  for (const PathId path : paths) {
    const Change change = comparison.change(path, event);
    table.add(comparison.tree(), path,
              {calls_cell(Comparison::before, path), calls_cell(Comparison::after, path),
               figure_cell(change.before), figure_cell(change.after), change_cell(change, marks),
               outcome.gate.judge(change, event) > Verdict::passed ? "FAIL" : ""});
  }
  return table.render();
}

}  // namespace

void write_text(const Outcome &outcome, size_t limit) {
  const Comparison &comparison = outcome.comparison;
  write_heading(comparison, Comparison::before);
  write_heading(comparison, Comparison::after);

  const std::vector<PathId> paths = comparison.tree().in_order(comparison.weights(), limit);
  report::Marks marks;
  for (const size_t event : outcome.events) {
    if (comparison.counts(Comparison::before, event) ||
        comparison.counts(Comparison::after, event)) {
      write_out(change_table(outcome, event, paths, marks));
    }
  }
  print_out("\n{}Values are net, {}, and {}.\n{}{}",
            report::note_on_limit(paths.size(), comparison.tree().size()),
            comparison.basis().exclusive ? "exclusive" : "inclusive",
            comparison.basis().per_call ? "means of a call" : "sums over calls and threads",
            marks.legend(), report::notes_as_text(notes_on(comparison)));

  const std::vector<std::string> lines = conclusion(outcome);
  for (size_t i = 0; i < lines.size(); i++) {
    write_out(i == 0 ? '\n' + paragraph(lines[i]) : paragraph(lines[i], "- "));
  }
}

}  // namespace tare::cli::diff
