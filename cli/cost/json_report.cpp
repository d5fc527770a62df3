#include <cmath>

#include "cost/report.h"
#include "support/json.h"
#include "support/text.h"

namespace tare::cli::cost {
namespace {

// Raised when a key is removed or changes its meaning, not when one is added.
constexpr int format_version = 1;

double rounded(double number) {
  return std::round(number * 100) / 100;
}

Json text_or_null(const std::string &text) {
  return text.empty() ? Json() : Json(text);
}

Json describe(const Events &events) {
  Json names = Json::array();
  for (const std::string_view name : split(events.list, ',')) names.push(name);
  return Json::object({{"kind", events.hardware ? "hardware" : "software"},
                       {"names", names},
                       {"reason", text_or_null(events.reason)}});
}

Json describe(const Timer &timer) {
  return Json::object({{"name", timer.name},
                       {"unit", "ns"},
                       {"tick", timer.ns_per_tick},
                       {"step", rounded(timer.step * timer.ns_per_tick)},
                       {"min", rounded(timer.least_cost * timer.ns_per_tick)},
                       {"mean", rounded(timer.mean_cost * timer.ns_per_tick)}});
}

Json describe(const Result &result, size_t events) {
  Json json = Json::object({{"operation", result.operation},
                            {"path", path_name(result.path)},
                            {"events", events},
                            {"unit", "ns"},
                            {"calls", result.calls},
                            {"batch", result.batch},
                            {"min", rounded(result.minimum)},
                            {"median", rounded(result.median)},
                            {"p99", rounded(result.p99)}});
  if (result.speedup) json.set("speedup", rounded(*result.speedup));
  return json;
}

Json describe(const Missing &missing, size_t events) {
  return Json::object({{"operation", missing.operation},
                       {"path", path_name(missing.path)},
                       {"events", events},
                       {"reason", missing.reason}});
}

template <typename Row>
Json describe_all(const std::vector<Row> &rows, size_t events) {
  Json array = Json::array();
  for (const Row &row : rows) array.push(describe(row, events));
  return array;
}

}  // namespace

std::string as_json(const Study &study) {
  return Json::object({{"format", "tare-cost"},
                       {"version", format_version},
                       {"tare", tare_version()},
                       {"iterations", study.iterations},
                       {"events", describe(study.events)},
                       {"user_mechanism", text_or_null(study.user_mechanism)},
                       {"syscall_note", text_or_null(study.events.syscall_note)},
                       {"timer", describe(study.timer)},
                       {"results", describe_all(study.results, study.events.count)},
                       {"missing", describe_all(study.missing, study.events.count)}})
      .indented();
}

}  // namespace tare::cli::cost
