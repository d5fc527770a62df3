// JSON and CSV.
#include "diff/output.h"
#include "report/fields.h"
#include "report/json_output.h"
#include "support/output.h"

namespace tare::cli::diff {
namespace {

using report::Fields;

void add_figure(Fields &fields, const std::string &side, const std::optional<Figure> &figure) {
  const bool counted = figure && figure->status != report::Status::not_counted;
  fields.real(side, counted ? std::optional(figure->value) : std::nullopt);
  fields.word(side + "_status", figure ? report::status_name(figure->status) : "absent");
}

// With no_path, it only goes through the keys.
void add_changes(Fields &fields, const Outcome &outcome, PathId path) {
  const auto &[comparison, gate, events] = outcome;
  const bool real_row = path != report::no_path;
  for (const Comparison::Side side : {Comparison::before, Comparison::after}) {
    const report::Tally *tally = real_row ? comparison.tally(side, path) : nullptr;
    fields.integer(side == Comparison::before ? "calls_a" : "calls_b",
                   tally ? std::optional(static_cast<int64_t>(tally->calls())) : std::nullopt);
  }
  fields.open("values", false);
  for (const size_t event : events) {
    const Change change = real_row ? comparison.change(path, event) : Change();
    const bool known = change.known();
    fields.open(comparison.event_names()[event]);
    add_figure(fields, "a", change.before);
    add_figure(fields, "b", change.after);
    fields.real("change", known ? std::optional(change.difference()) : std::nullopt);
    fields.real("percent", known ? std::optional(change.percent()) : std::nullopt);
    fields.boolean("within_noise", known ? std::optional(change.within_noise()) : std::nullopt);
    fields.word("verdict", verdict_name(gate.judge(change, event)));
    fields.close();
  }
  fields.close();
}

Json json_of_run(const report::Report &run) {
  return Json::object({{"location", run.location},
                       {"runs", report::json_list(run.runs)},
                       {"other_runs", report::json_list(run.other_runs)},
                       {"processes", run.profile.processes.size()},
                       {"threads", run.profile.threads}});
}

}  // namespace

void write_json(const Outcome &outcome) {
  const auto &[comparison, gate, events] = outcome;
  Json event_list = Json::array();
  for (const size_t event : events) {
    event_list.push(Json::object({{"name", comparison.event_names()[event]},
                                  {"unit", comparison.unit(event)},
                                  {"threshold", gate.threshold(event)}}));
  }
  report::write_up_to_array(Json::object({{"format", "tare-diff"},
                                          {"version", report::output_version},
                                          {"tare", tare_version()},
                                          {"a", json_of_run(comparison.report(Comparison::before))},
                                          {"b", json_of_run(comparison.report(Comparison::after))},
                                          {"exclusive", comparison.basis().exclusive},
                                          {"per_call", comparison.basis().per_call},
                                          {"events", event_list},
                                          {"passed", gate.is_set() ? Json(gate.passed()) : Json()},
                                          {"notes", report::json_list(notes_on(comparison))}}),
                            "regions");

  const std::vector<PathId> order = comparison.tree().in_order(comparison.weights());
  const std::vector<PathId> ids = report::number_rows(order);
  Fields fields(Fields::Syntax::json);
  for (const PathId path : order) {
    report::add_place(fields, comparison.tree(), path, ids);
    add_changes(fields, outcome, path);
    print_out("{}\n    {{{}}}", path == order.front() ? "" : ",", fields.take());
  }
  write_out("\n  ]\n}\n");
}

void write_csv(const Outcome &outcome) {
  const auto write_row = [&outcome](Fields &fields, PathId path) {
    add_changes(fields, outcome, path);
    fields.integer("format_version", report::output_version);
    write_out(fields.take() + '\n');
  };
  Fields header = report::csv_header_with_place(), row(Fields::Syntax::csv_row);
  write_row(header, report::no_path);

  const report::CallTree &tree = outcome.comparison.tree();
  const std::vector<PathId> order = tree.in_order(outcome.comparison.weights());
  const std::vector<PathId> ids = report::number_rows(order);
  for (const PathId path : order) {
    report::add_place(row, tree, path, ids);
    write_row(row, path);
  }
}

}  // namespace tare::cli::diff
