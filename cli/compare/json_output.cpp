#include "report/json_output.h"

#include "compare/output.h"
#include "support/output.h"

namespace tare::cli::compare {
namespace {

const char *status_of(const std::vector<judge::Figure> &figures) {
  if (figures.empty()) return "absent";
  const judge::Figure typical = judge::typical(figures);
  return typical.at_most ? "at most" : report::status_name(typical.status);
}

// Json makes null of what is infinite.
Json result_of(const judge::Judgement &judgement, size_t side, judge::PathId path, size_t event) {
  const std::vector<judge::Figure> figures = judgement.measurements().figures(side, path, event);
  Json values = Json::array();
  for (const judge::Figure &figure : figures) {
    values.push(figure.is_counted() ? Json(figure.value) : Json());
  }
  const Quartiles quartiles = quartiles_of(figures).value_or(Quartiles{NAN, NAN, NAN});
  const judge::Check *found = judgement.find(side, path, event);
  const judge::Check check = found ? *found : judge::Check{side, path, event};
  const auto ratio = [](double percent) { return 1 + percent / 100; };
  return Json::object({{"label", judge::label_of(side)},
                       {"values", std::move(values)},
                       {"status", status_of(figures)},
                       {"median", quartiles.median},
                       {"q1", quartiles.q1},
                       {"q3", quartiles.q3},
                       {"ratio", ratio(check.change.percent.value_or(NAN))},
                       {"ratio_low", ratio(check.change.low)},
                       {"ratio_high", ratio(check.change.high)},
                       {"verdict", judge::verdict_name(check.verdict)}});
}

Json measure_of(const judge::Judgement &judgement, judge::PathId path, size_t event) {
  const judge::Measurements &measurements = judgement.measurements();
  Json results = Json::array();
  for (size_t side = 0; side < measurements.sides(); side++) {
    results.push(result_of(judgement, side, path, event));
  }
  return Json::object(
      {{"event", measurements.events()[event].name},
       {"unit", measurements.events()[event].unit},
       {"path", path == judge::whole_command ? Json() : Json(measurements.tree().full_name(path))},
       {"threshold", judgement.threshold(event)},
       {"results", std::move(results)}});
}

}  // namespace

void write_json(const Outcome &outcome) {
  const auto &[request, series, judgement] = outcome;
  const judge::Measurements &measurements = judgement.measurements();
  Json commands = Json::array();
  for (size_t side = 0; side < measurements.sides(); side++) {
    commands.push(Json::object(
        {{"label", judge::label_of(side)}, {"command", request.commands[side].typed}}));
  }
  constexpr const char *endings[] = {"clear", "time", "rounds", "interrupted"};
  const std::optional<judge::Forecast> more = judgement.forecast();
  report::write_up_to_array(
      Json::object(
          {{"format", "tare-compare"},
           {"version", 1},
           {"tare", tare_version()},
           {"commands", commands},
           {"rounds", measurements.runs(0)},
           {"seconds", series.seconds},
           {"ended", endings[static_cast<size_t>(series.ending)]},
           {"only_compute", series.only_compute},
           {"exclusive", request.basis.exclusive},
           {"per_call", request.basis.per_call},
           {"summary", report::json_list(summary(outcome))},
           {"verdict",
            request.thresholds.empty() ? Json() : judge::verdict_name(judgement.verdict())},
           {"more_rounds", more ? Json(more->runs) : Json()},
           {"notes", report::json_list(notes_on(outcome))}}),
      "measures");

  const char *comma = "";
  for (const judge::PathId path : measurements.paths()) {
    for (const size_t event : judgement.events()) {
      if (!measurements.applies(event, path)) continue;
      std::string line = measure_of(judgement, path, event).one_line();
      line.pop_back();
      print_out("{}\n    {}", std::exchange(comma, ","), line);
    }
  }
  write_out("\n  ]\n}\n");
}

}  // namespace tare::cli::compare
