#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "stat/report.h"
#include "support/text.h"

namespace tare::cli::totals {
namespace {

std::string readable_amount(const Row &row) {
  if (!row.amount) return row.placeholder();
  if (!row.event.is_fractional) return with_commas(static_cast<int64_t>(std::llround(*row.amount)));
  const auto amount = static_cast<double>(*row.amount);
  if (row.event.identity.is_clock()) return with_commas(amount, 2);
  // A small ratio must not be rounded to nothing.
  return amount != 0 && std::abs(amount) < 0.1 ? fmt::format("{:.3g}", amount)
                                               : with_commas(amount, 3);
}

std::string readable_remark(const std::optional<Remark> &remark) {
  if (!remark) return "";
  return fmt::format("# {:8.{}f}{} {}", remark->value, remark->decimals,
                     remark->is_percentage ? "%" : "", remark->unit);
}

std::string without_commas(std::string number) {
  number.erase(std::remove(number.begin(), number.end(), ','), number.end());
  return number;
}

std::string place_columns(const std::string &name, const std::string &cpus,
                          const Request &request) {
  if (request.breakdown == Breakdown::none) return "";
  if (request.adds_up_cpus()) return fmt::format("{:12} {:>4} ", name, cpus);
  return fmt::format("{:{}} ", terminal_safe(name), request.breakdown == Breakdown::cpu ? 7 : 23);
}

std::string name_and_cgroup(const Event &event) {
  return terminal_safe(event.cgroup.empty() ? event.name : event.name + ' ' + event.cgroup);
}

// Widths depend on the events alone, so that intervals line up.
std::string table_rows(const Report &report, const Request &request, bool with_errors) {
  size_t unit_width = 4, name_width = 18;
  for (const Row &row : report.rows) {
    unit_width = std::max(unit_width, row.event.unit.size());
    name_width = std::max(name_width, name_and_cgroup(row.event).size());
  }
  std::string text;
  for (const Row &row : report.rows) {
    std::string line = report.ends_at ? fmt::format("{:16.9f} ", *report.ends_at) : "";
    line += place_columns(place_name(row, request), std::to_string(row.cpu_count()), request);
    const std::string amount = readable_amount(row);
    line += fmt::format("{:>18} {:{}} {:{}} {:26}",
                        request.groups_digits ? amount : without_commas(amount),
                        terminal_safe(row.event.unit), unit_width, name_and_cgroup(row.event),
                        name_width, readable_remark(row.remark));
    if (row.amount && with_errors) line += fmt::format(" ( +- {:5.2f}% )", row.percent_error);
    if (row.amount && row.percent_counted < 100) {
      line += row.percent_counted < 99.985
                  ? fmt::format(" (estimated from {:.2f}%)", row.percent_counted)
                  : " (estimated)";
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string subject(const Request &request) {
  if (request.cpus) return fmt::format("CPUs {}", trim(*request.cpus));
  if (request.whole_cpus) return "all CPUs";
  if (request.tasks.empty()) return fmt::format("'{}'", join(request.command, " "));
  std::vector<std::string> ids;
  ids.reserve(request.tasks.size());
  for (const int id : request.tasks) ids.push_back(std::to_string(id));
  const char *one = request.tasks_are_threads ? "thread" : "process";
  const char *several = request.tasks_are_threads ? "threads" : "processes";
  return fmt::format("{} {}", ids.size() > 1 ? several : one, join(ids, ", "));
}

std::string table_times(const Report &report, const Request &request) {
  std::string text = fmt::format("{:18.6f} seconds time elapsed", report.seconds);
  if (report.runs > 1) {
    text += fmt::format(" ( +- {:.2f}% )", 100 * report.seconds_error / report.seconds);
  }
  if (report.user_seconds && request.counts_command()) {
    text += fmt::format("\n{:18.6f} seconds user\n{:18.6f} seconds sys", *report.user_seconds,
                        *report.system_seconds);
  }
  return text + '\n';
}

}  // namespace

std::string interval_heading(const Request &request) {
  return fmt::format("#{:>15} {}{:>18} unit event\n", "time",
                     place_columns(place_kind(request), "cpus", request), "count");
}

std::string as_table(const Report &report, const Request &request) {
  if (report.ends_at) return table_rows(report, request, false);
  return fmt::format("\n Counts for {}{}:\n\n{}\n{}\n", terminal_safe(subject(request)),
                     report.runs > 1 ? fmt::format(" ({} runs)", with_commas(report.runs)) : "",
                     table_rows(report, request, request.repeats > 1 && report.runs > 1),
                     table_times(report, request));
}

}  // namespace tare::cli::totals
