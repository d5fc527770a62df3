#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cost/report.h"
#include "support/table.h"
#include "support/text.h"

namespace tare::cli::cost {
namespace {

std::string labelled(std::string_view label, std::string_view lines) {
  constexpr size_t indent = 10;
  std::string text;
  for (const std::string_view line : split(lines, '\n')) {
    text += fmt::format("{:{}}{}", label, indent, wrap(terminal_safe(line), indent));
    label = "";
  }
  return text;
}

std::string describe_user_path(const std::string &mechanism) {
  if (mechanism.empty()) return "missing";
  if (mechanism == "software") return "the kernel's page and the clock, with no system call";
  return mechanism + ", with no system call";
}

std::string heading(const Study &study) {
  const Events &events = study.events;
  const Timer &timer = study.timer;
  std::string text = labelled(
      "events", fmt::format("{} ({})", events.list, events.hardware ? "hardware" : "software"));
  if (!events.reason.empty()) text += labelled("because", events.reason);
  text += labelled("user", describe_user_path(study.user_mechanism));
  text += labelled("syscall", "read(), and ioctl() to start and stop");
  if (!events.syscall_note.empty()) text += labelled("", events.syscall_note);
  text += labelled(
      "timer",
      fmt::format("{}, in steps of {:.1f} ns. Its own cost is {:.1f} ns on average. Its least, "
                  "{:.1f} ns, is taken out.",
                  timer.name, timer.step * timer.ns_per_tick, timer.mean_cost * timer.ns_per_tick,
                  timer.least_cost * timer.ns_per_tick));
  return text + labelled("calls", with_commas(static_cast<int64_t>(study.iterations)) + " a row");
}

std::vector<std::string> row(const Study &study, const char *operation, Path path) {
  for (const Result &result : study.results) {
    if (result.operation != operation || result.path != path) continue;
    return {operation,
            path_name(path),
            with_commas(result.minimum, 1),
            with_commas(result.median, 1),
            with_commas(result.p99, 1),
            std::to_string(result.batch),
            result.speedup ? with_commas(*result.speedup, 1) + "x" : ""};
  }
  return {operation, path_name(path), "missing", "missing", "missing"};
}

std::string table(const Study &study) {
  Table table({{"operation", Align::left},
               {"path", Align::left},
               {"min ns", Align::right},
               {"median ns", Align::right},
               {"p99 ns", Align::right},
               {"batch", Align::right},
               {"speed-up", Align::right}});
  for (const Operation &operation : operations()) {
    for (const Path path : {Path::user, Path::syscall}) table.add(row(study, operation.name, path));
  }
  return table.render();
}

std::string notes(const Study &study) {
  std::string text;
  std::set<std::string> reasons_given;
  for (const Missing &missing : study.missing) {
    if (reasons_given.insert(missing.reason).second) text += labelled("missing", missing.reason);
  }
  const auto batched = [](const Result &result) { return result.batch > 1; };
  if (std::any_of(study.results.begin(), study.results.end(), batched)) {
    text += labelled("batch",
                     "Calls too short for the timer's steps are timed this many at once. Such a "
                     "row describes the means of batches, in which calls can overlap "
                     "and a slow call is partly hidden.");
  }
  return text.empty() ? text : '\n' + text;
}

}  // namespace

std::string as_text(const Study &study) {
  return heading(study) + '\n' + table(study) + notes(study);
}

}  // namespace tare::cli::cost
