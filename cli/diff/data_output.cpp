// JSON and CSV.
#include "diff/output.h"
#include "report/fields.h"
#include "report/json_output.h"
#include "support/output.h"

namespace tare::cli::diff {
namespace {

using report::Fields;

void add_figure(Fields &fields, const std::string &side,
                const std::optional<judge::Figure> &figure) {
  const bool counted = figure && figure->status != report::Status::not_counted;
  fields.real(side, counted ? std::optional(figure->value) : std::nullopt);
  fields.word(side + "_status", figure ? report::status_name(figure->status) : "absent");
}

// With no_path, it only goes through the keys.
void add_changes(Fields &fields, const Outcome &outcome, PathId path) {
  const auto &[comparison, judgement] = outcome;
  const judge::Measurements &measurements = comparison.measurements();
  for (const size_t side : {before, after}) {
    const std::optional<uint64_t> calls = measurements.calls(side, path);
    fields.integer(side == before ? "calls_a" : "calls_b",
                   calls ? std::optional(static_cast<int64_t>(*calls)) : std::nullopt);
  }
  fields.open("values", false);
  for (const size_t event : judgement.events()) {
    const Difference difference = comparison.difference(path, event);
    const bool known = difference.known();
    const judge::Check *found = judgement.find(after, path, event);
    const judge::Check check = found ? *found : judge::Check{after, path, event};
    fields.open(measurements.events()[event].name);
    add_figure(fields, "a", difference.a);
    add_figure(fields, "b", difference.b);
    fields.real("change", known ? std::optional(difference.amount()) : std::nullopt);
    fields.real("percent", known ? std::optional(difference.percent()) : std::nullopt);
    fields.boolean("within_noise", known ? std::optional(difference.within_noise()) : std::nullopt);
    fields.word("verdict", verdict_name(check.verdict));
    fields.real("percent_low", check.change.low);
    fields.real("percent_high", check.change.high);
    fields.close();
  }
  fields.close();
}

Json json_of_side(const Comparison &comparison, size_t side) {
  const report::Report &run = comparison.side(side).example;
  return Json::object({{"location", run.location},
                       {"runs", report::json_list(comparison.side(side).runs)},
                       {"other_runs", report::json_list(run.other_runs)},
                       {"repeats", comparison.measurements().runs(side)},
                       {"processes", run.profile.processes.size()},
                       {"threads", run.profile.threads}});
}

}  // namespace

void write_json(const Outcome &outcome) {
  const auto &[comparison, judgement] = outcome;
  const judge::Measurements &measurements = comparison.measurements();
  Json event_list = Json::array();
  for (const size_t event : judgement.events()) {
    event_list.push(Json::object({{"name", measurements.events()[event].name},
                                  {"unit", measurements.events()[event].unit},
                                  {"threshold", judgement.threshold(event)}}));
  }
  const judge::Verdict verdict = judgement.verdict();
  const bool is_judged = verdict != judge::Verdict::unchecked;
  const std::optional<judge::Forecast> more = judgement.forecast();
  report::write_up_to_array(
      Json::object({{"format", "tare-diff"},
                    {"version", report::output_version},
                    {"tare", tare_version()},
                    {"a", json_of_side(comparison, before)},
                    {"b", json_of_side(comparison, after)},
                    {"exclusive", measurements.basis().exclusive},
                    {"per_call", measurements.basis().per_call},
                    {"events", event_list},
                    {"passed", is_judged ? Json(verdict == judge::Verdict::passed) : Json()},
                    {"verdict", is_judged ? verdict_name(verdict) : Json()},
                    {"more_runs", more ? Json(more->runs) : Json()},
                    {"notes", report::json_list(notes_on(comparison))}}),
      "regions");

  const std::vector<PathId> order = measurements.paths();
  const std::vector<PathId> ids = report::number_rows(order);
  Fields fields(Fields::Syntax::json);
  for (const PathId path : order) {
    report::add_place(fields, measurements.tree(), path, ids);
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

  const report::CallTree &tree = outcome.comparison.measurements().tree();
  const std::vector<PathId> order = outcome.comparison.measurements().paths();
  const std::vector<PathId> ids = report::number_rows(order);
  for (const PathId path : order) {
    report::add_place(row, tree, path, ids);
    write_row(row, path);
  }
}

}  // namespace tare::cli::diff
