#include <fmt/format.h>

#include "cost/report.h"
#include "cost/sections.h"
#include "support/text.h"

namespace tare::cli::cost {
namespace {

std::string describe_user_path(const std::string &mechanism) {
  if (mechanism.empty()) return "missing";
  if (mechanism == "software") return "the kernel's page and the clock, with no system call";
  return mechanism + ", with no system call";
}

std::string host_lines(const Host &host) {
  const auto or_else = [](const std::string &fact, const char *other) {
    return fact.empty() ? other : fact;
  };
  const char *kpti = "unknown";
  if (host.kpti) kpti = *host.kpti ? "on" : "off";
  std::string text = labelled("cpu", host.cpu.empty() ? host.cpu_id : host.cpu);
  text +=
      labelled("kernel", fmt::format("{} on {}; governor {}; hypervisor {}; KPTI {}", host.kernel,
                                     host.architecture, or_else(host.governor, "unknown"),
                                     or_else(host.hypervisor, "none found"), kpti));
  if (const std::optional<PublishedCost> &row = host.published) {
    text += labelled("published", fmt::format("a two-event PAPI_read on {}: {} cycles by read(), "
                                              "{} by rdpmc ({})",
                                              row->cpu, row->syscall_cycles, row->user_cycles,
                                              published_source));
  }
  return text;
}

std::string study_heading(const Study &study) {
  const Events &events = study.events;
  const Timer &timer = study.timer;
  std::string text = host_lines(study.host);
  text += labelled("events", fmt::format("{} ({})", join(events.names, ","),
                                         events.hardware ? "hardware" : "software"));
  if (!events.reason.empty()) text += labelled("because", events.reason);
  text += labelled("user", describe_user_path(study.user_mechanism));
  text += labelled("syscall", "read(), and ioctl() to start and stop");
  if (!events.syscall_note.empty()) text += labelled("", events.syscall_note);
  if (!study.papi_version.empty()) {
    text += labelled("papi", fmt::format("{}, PAPI {}, by whichever path it takes",
                                         study.papi_file(), study.papi_version));
  }
  return text +
         labelled("timer", fmt::format("{}, in steps of {:.1f} ns, at {:.3g} ticks a ns. Its own "
                                       "cost is {:.1f} ns on average. Its least, {:.1f} ns, "
                                       "is taken out.",
                                       timer.name, timer.step * timer.ns_per_tick,
                                       1 / timer.ns_per_tick, timer.mean_cost * timer.ns_per_tick,
                                       timer.least_cost * timer.ns_per_tick));
}

}  // namespace

std::string labelled(std::string_view label, std::string_view lines) {
  constexpr size_t indent = 10;
  std::string text;
  for (const std::string_view line : split(lines, '\n')) {
    text += fmt::format("{:{}}{}", label, indent, wrap(terminal_safe(line), indent));
    label = "";
  }
  return text;
}

std::string heading_for(const std::string &title, const Subject &subject) {
  return '\n' + wrap(fmt::format("== {}: {}", title, join(subject.events, ","))) + '\n';
}

Table figures_table(size_t labels, const Names &titles) {
  std::vector<Column> columns;
  for (const std::string &title : titles) {
    columns.push_back({title, columns.size() < labels ? Align::left : Align::right});
  }
  return Table(columns);
}

std::string as_text(const Study &study) {
  MissingReasons missing;
  std::string text = study_heading(study) + calls_section(study, missing);
  for (const Outliers &found : study.outliers) text += outliers_section(found, missing);
  for (const WorkloadCost &cost : study.workloads) text += workload_section(cost, missing);
  if (!study.switches.empty()) text += switches_section(study.switches, missing);
  if (!missing.text().empty()) text += '\n' + missing.text();
  if (study.interrupted_by) text += "\nInterrupted: this is what had been measured by then.\n";
  return text;
}

}  // namespace tare::cli::cost
