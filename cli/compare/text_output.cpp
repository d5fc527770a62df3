#include "compare/output.h"
#include "judge/sentences.h"
#include "report/notes.h"
#include "support/output.h"
#include "support/table.h"

namespace tare::cli::compare {
namespace {

std::string text_table(const std::vector<Row> &rows) {
  Table table({{"", Align::left},
               {"", Align::left},
               {"median", Align::right},
               {"spread", Align::right},
               {"ratio", Align::right},
               {"95% interval", Align::left},
               {"", Align::left}});
  for (const Row &row : rows) {
    table.add({fitted(row.event, 48), row.label, row.median, row.spread, row.ratio, row.interval,
               row.verdict});
  }
  return table.render("  ");
}

}  // namespace

void write_text(const Outcome &outcome) {
  const judge::Measurements &measurements = outcome.judgement.measurements();
  const report::CallTree &tree = measurements.tree();
  for (size_t side = 0; side < measurements.sides(); side++) {
    write_out(paragraph(fitted(outcome.request.commands[side].typed, 1000),
                        judge::label_of(side) + ": "));
  }
  write_out(paragraph(describe_series(outcome)));

  const auto paths = measurements.paths(static_cast<size_t>(outcome.request.limit));
  Legend legend;
  for (const judge::PathId path : paths) {
    print_out("\n{}\n{}",
              path == judge::whole_command ? "Whole command"
                                           : "Region " + in_quotes(tree.full_name(path)),
              text_table(rows_of(outcome.judgement, path, legend)));
  }
  if (!paths.empty()) {
    print_out("\n{}{}{}", report::note_on_limit(paths.size() - 1, tree.size()),
              paragraph(key_to_tables(outcome)), legend.text());
  }
  print_out("{}\n", report::notes_as_text(notes_on(outcome)));
  for (const std::string &line : summary(outcome)) write_out(paragraph(line));
  write_out(judge::conclusion_as_text(conclusion(outcome)));
}

}  // namespace tare::cli::compare
