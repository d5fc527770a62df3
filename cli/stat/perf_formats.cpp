// perf stat's -x and -j formats, field for field.
#include <fmt/format.h>

#include "stat/report.h"
#include "support/json.h"
#include "support/text.h"

namespace tare::cli::totals {
namespace {

// A name such as cpu/event=1,umask=2/ may hold the separator.
std::string as_field(const std::string &text, const std::string &separator) {
  std::string safe = terminal_safe(text);
  if (safe.find(separator) == std::string::npos && safe.find('"') == std::string::npos) return safe;
  std::string quoted = "\"";
  for (const char letter : safe) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string as_json_string(const std::string &text) {
  return std::string(trim(Json(text).one_line()));
}

// perf has metrics in these two fields only, so a script will look for them there.
std::optional<Remark> metric_fields(const Row &row) {
  if (!row.event.is_metric || !row.amount) return row.remark;
  const std::string &unit = row.event.unit;
  return Remark{static_cast<double>(*row.amount),
                (unit.empty() ? "" : unit + "  ") + row.event.name, 6, false};
}

int decimals_of(const Event &event) {
  if (event.identity.is_clock()) return 2;
  return event.is_fractional ? 6 : 0;
}

std::string place_as_json(const Row &row, const Request &request) {
  if (request.breakdown == Breakdown::none) return "";
  std::string place =
      fmt::format(R"("{}" : {}, )", place_kind(request), as_json_string(row.place->label));
  if (!request.adds_up_cpus()) return place;
  return fmt::format(R"({}"aggregate-number" : {}, )", place, row.cpu_count());
}

}  // namespace

const char *place_kind(const Request &request) {
  static const char *const kinds[] = {"", "cpu", "core", "socket", "thread"};
  return kinds[static_cast<int>(request.breakdown)];
}

std::string place_name(const Row &row, const Request &request) {
  return (request.breakdown == Breakdown::cpu ? "CPU" : "") + row.place->label;
}

std::string as_separated(const Report &report, const Request &request) {
  std::string text;
  for (const Row &row : report.rows) {
    std::vector<std::string> fields;
    if (report.ends_at) fields.push_back(fmt::format("{:16.9f}", *report.ends_at));
    if (request.breakdown != Breakdown::none) {
      fields.push_back(as_field(place_name(row, request), request.separator));
    }
    if (request.adds_up_cpus()) fields.push_back(std::to_string(row.cpu_count()));
    fields.push_back(row.amount ? fmt::format("{:.{}f}", *row.amount, decimals_of(row.event))
                                : row.placeholder());
    fields.push_back(as_field(row.event.unit, request.separator));
    fields.push_back(as_field(row.event.name, request.separator));
    if (!request.cgroup_lists.empty()) {
      fields.push_back(as_field(row.event.cgroup, request.separator));
    }
    if (request.repeats > 1) fields.push_back(fmt::format("{:.2f}%", row.percent_error));
    fields.push_back(std::to_string(row.running_ns));
    fields.push_back(fmt::format("{:.2f}", row.percent_counted));
    const std::optional<Remark> metric = metric_fields(row);
    fields.push_back(metric ? fmt::format("{:.{}f}", metric->value, metric->decimals) : "");
    fields.push_back(metric ? as_field(metric->unit, request.separator) : "");
    text += join(fields, request.separator) + '\n';
  }
  return text;
}

std::string as_json_lines(const Report &report, const Request &request) {
  std::string text;
  for (const Row &row : report.rows) {
    text += '{';
    if (report.ends_at) text += fmt::format(R"("interval" : {:.9f}, )", *report.ends_at);
    text += place_as_json(row, request);
    text += fmt::format(R"("counter-value" : "{}", "unit" : {}, "event" : {}, )",
                        row.amount ? fmt::format("{:.6f}", *row.amount) : row.placeholder(),
                        as_json_string(row.event.unit), as_json_string(row.event.name));
    if (!request.cgroup_lists.empty()) {
      text += fmt::format(R"("cgroup" : {}, )", as_json_string(row.event.cgroup));
    }
    if (request.repeats > 1) text += fmt::format(R"("variance" : {:.2f}, )", row.percent_error);
    const std::optional<Remark> metric = metric_fields(row);
    text += fmt::format(
        R"("event-runtime" : {}, "pcnt-running" : {:.2f}, "metric-value" : {:.6f}, "metric-unit" : {})",
        row.running_ns, row.percent_counted, metric ? metric->value : 0,
        as_json_string(metric ? metric->unit : ""));
    text += "}\n";
  }
  return text;
}

}  // namespace tare::cli::totals
