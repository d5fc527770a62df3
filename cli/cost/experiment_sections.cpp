#include <fmt/format.h>

#include <algorithm>

#include "cost/plots.h"
#include "cost/sections.h"
#include "support/text.h"

namespace tare::cli::cost {
namespace {

constexpr size_t most_calls_listed = 20;

std::string causes_table(const Outliers &found) {
  Table table = figures_table(1, {"cause", "calls", "median ns", "max ns"});
  for (const std::string_view cause : causes) {
    std::vector<double> durations;
    for (const SlowCall &call : found.calls) {
      if (call.cause == cause) durations.push_back(call.ns);
    }
    if (durations.empty()) continue;
    const Distribution ns = distribution_of(durations, 1);
    table.add({std::string(cause), with_commas(durations.size()), short_figure(ns.median),
               short_figure(ns.maximum)});
  }
  return table.render();
}

std::string slowest_calls(std::vector<SlowCall> calls) {
  std::sort(calls.begin(), calls.end(), [](const SlowCall &a, const SlowCall &b) {
    return std::pair(!a.planted.empty(), a.ns) > std::pair(!b.planted.empty(), b.ns);
  });
  Table table = figures_table(
      1, {"cause", "call", "ns", "faults", "switches", "retries", "interrupts", "planted"});
  for (size_t i = 0; i < std::min(calls.size(), most_calls_listed); i++) {
    const Disturbances &evidence = calls[i].evidence;
    table.add({calls[i].cause, with_commas(calls[i].number), short_figure(calls[i].ns),
               with_commas(evidence.page_faults), with_commas(evidence.switches),
               with_commas(evidence.refreshes + evidence.retries),
               evidence.interrupts ? with_commas(*evidence.interrupts) : "unknown",
               calls[i].planted});
  }
  if (calls.size() <= most_calls_listed) return table.render();
  return table.render() + "These are the slowest. --json lists them all.\n";
}

}  // namespace

std::string outliers_section(const Outliers &found, MissingReasons &missing) {
  std::string text =
      heading_for(fmt::format("Slow reads, {} path", path_name(found.subject.path)), found.subject);
  if (!found.missing.empty()) return text + missing.note(found.missing) + '\n';
  text += labelled(
      "slow", fmt::format("{} of {} reads took over {} ns. With the timer, the median is {} ns.",
                          with_commas(found.calls.size()), with_commas(found.reads),
                          short_figure(found.threshold_ns), short_figure(found.median_ns)));
  text += labelled("retries",
                   fmt::format("{} reads took the kernel's page anew. {} of those tries were "
                               "disturbed and repeated, and {} fell back to read().",
                               with_commas(found.refreshes), with_commas(found.retries),
                               with_commas(found.fallbacks)));
  if (found.chance_of_interrupt) {
    text +=
        labelled("chance", fmt::format("{:.1f}% of the runs of reads without a slow one showed an "
                                       "interrupt too.",
                                       100 * *found.chance_of_interrupt));
  }
  if (found.calls.empty()) return text;
  return text + '\n' + causes_table(found) + '\n' + slowest_calls(found.calls);
}

std::string workload_section(const WorkloadCost &cost, MissingReasons &missing) {
  Table times = figures_table(
      1, {"path", "min", "q1", "median", "q3", "p99", "max", "reads", "work changed"});
  Names titles = {"a read's"};
  for (const PartKind &kind : part_kinds) titles.emplace_back(kind.title);
  Table split = figures_table(1, titles);
  for (const ReadInWork &read : cost.reads) {
    const char *path = path_name(read.subject.path);
    if (!read.timings) {
      times.add({path, "", "", missing.note(read.timings.missing)});
      continue;
    }
    const Distribution &ns = read.timings.ns;
    times.add({path, short_figure(ns.minimum), short_figure(ns.lower_quartile),
               short_figure(ns.median), short_figure(ns.upper_quartile), short_figure(ns.p99),
               short_figure(ns.maximum), with_commas(read.timings.calls),
               fmt::format("{:+.1f}%", read.change_percent)});
    Names cells = {path};
    for (const Part &part : read.parts) {
      cells.push_back(part.count ? with_commas(*part.count, 0) : missing.note(part.missing));
    }
    split.add(cells);
  }
  return heading_for("Nanoseconds a read under " + cost.name, cost.reads.front().subject) +
         labelled("work",
                  fmt::format("{}. {} runs, each checked. With no counters a run takes {} ns, "
                              "and its quartiles are {:.1f}% apart.",
                              cost.description, cost.runs, with_commas(cost.work_ns, 0),
                              cost.noise_percent)) +
         '\n' + times.render() + '\n' + split.render();
}

std::string switches_section(const std::vector<SwitchCost> &costs, MissingReasons &missing) {
  Table table =
      figures_table(1, {"set", "counters", "q1", "median", "q3", "added", "share", "round trips"});
  for (const SwitchCost &cost : costs) {
    if (!cost.timings) {
      table.add({cost.state, with_commas(cost.counters), "", missing.note(cost.timings.missing)});
      continue;
    }
    const Distribution &ns = cost.timings.ns;
    table.add({cost.state, with_commas(cost.counters), short_figure(ns.lower_quartile),
               short_figure(ns.median), short_figure(ns.upper_quartile),
               cost.added_ns ? with_commas(*cost.added_ns, 0) : "",
               cost.added_percent ? fmt::format("{:+.1f}%", *cost.added_percent) : "",
               with_commas(cost.timings.calls)});
  }
  return "\n== Nanoseconds to switch a thread out and in again\n\n" + table.render();
}

}  // namespace tare::cli::cost
