#include <fmt/format.h>

#include <algorithm>

#include "cost/plots.h"
#include "cost/sections.h"
#include "support/text.h"

namespace tare::cli::cost {
namespace {

using CallRows = std::vector<const CallCost *>;

const CallCost *row_like(const Study &study, const CallCost &like, size_t size, bool fenced) {
  for (const CallCost &cost : study.calls) {
    if (cost.operation == like.operation && cost.subject.path == like.subject.path &&
        cost.subject.events.size() == size && cost.subject.fenced == fenced) {
      return &cost;
    }
  }
  return nullptr;
}

std::string median_cell(const CallCost *cost, MissingReasons &missing) {
  if (!cost) return "";
  return cost->timings ? short_figure(cost->timings.ns.median)
                       : missing.note(cost->timings.missing);
}

// A slower path shows how many times faster the user path is.
std::string speedup_cell(const CallCost &cost, const CallCost &user) {
  if (cost.subject.path == Path::user) return "";
  const auto ratio = cost.subject.path == Path::papi ? user.speedup_over_papi : user.speedup;
  return ratio ? with_commas(*ratio, 1) + "x" : "";
}

std::string medians_table(const Study &study, const CallRows &rows, MissingReasons &missing) {
  Table table = figures_table(
      2, {"operation", "path", "median", "speed-up", "fenced", "first", "calls", "batch"});
  const CallCost *user = rows.front();
  for (const CallCost *cost : rows) {
    if (cost->subject.path == Path::user) user = cost;
    const Timings &timings = cost->timings;
    Names cells = {cost->operation, path_name(cost->subject.path), median_cell(cost, missing),
                   speedup_cell(*cost, *user),
                   median_cell(row_like(study, *cost, cost->subject.events.size(), true), missing)};
    if (timings) {
      cells.insert(cells.end(), {short_figure(timings.first), with_commas(timings.calls),
                                 with_commas(timings.batch)});
    }
    table.add(cells);
  }
  return table.render();
}

std::string spread_and_plots(const CallRows &rows) {
  Table table =
      figures_table(2, {"spread", "path", "min", "q1", "q3", "p99", "max", "mean", "dev."});
  std::vector<Box> boxes;
  std::string histograms;
  for (const CallCost *cost : rows) {
    if (!cost->timings) continue;
    const Distribution &ns = cost->timings.ns;
    const char *path = path_name(cost->subject.path);
    Names cells = {cost->operation, path};
    for (const double figure : {ns.minimum, ns.lower_quartile, ns.upper_quartile, ns.p99,
                                ns.maximum, ns.mean, ns.deviation}) {
      cells.push_back(short_figure(figure));
    }
    table.add(cells);
    boxes.push_back({fmt::format("{:17}{}", cost->operation, path), &ns});
    if (cost->operation != rows.front()->operation) continue;
    histograms +=
        fmt::format("\nHistogram of {}, {} path\n{}", cost->operation, path, histogram_plot(ns));
  }
  return boxes.empty() ? "" : '\n' + table.render() + "\nBox plot\n" + box_plot(boxes) + histograms;
}

CallRows unfenced_rows(const Study &study, size_t size) {
  CallRows rows;
  for (const CallCost &cost : study.calls) {
    if (!cost.subject.fenced && cost.subject.events.size() == size) rows.push_back(&cost);
  }
  return rows;
}

std::string medians_by_size(const Study &study, MissingReasons &missing) {
  const size_t least = study.request.least_events, most = study.request.most_events;
  Names titles = {"operation", "path"};
  for (size_t size = least; size <= most; size++) titles.push_back(std::to_string(size));
  Table table = figures_table(2, titles);
  for (const CallCost *cost : unfenced_rows(study, least)) {
    Names cells = {cost->operation, path_name(cost->subject.path)};
    for (size_t size = least; size <= most; size++) {
      cells.push_back(median_cell(row_like(study, *cost, size, false), missing));
    }
    table.add(cells);
  }
  return "\n== Median ns by the number of events\n\n" + table.render();
}

std::string notes_on_calls(const Study &study) {
  const auto any = [&](auto test) {
    return std::any_of(study.calls.begin(), study.calls.end(), test);
  };
  std::string text = labelled("speed-up", "Of the user path over that row.");
  if (any([](const CallCost &cost) { return cost.timings.batch > 1; })) {
    text += labelled("batch",
                     "Calls too short for the timer's steps are timed this many at once. Such a "
                     "row describes the means of batches, in which calls can overlap "
                     "and a slow call is partly hidden.");
  }
  if (any([](const CallCost &cost) {
        return cost.operation == "start" || cost.operation == "stop";
      })) {
    text += labelled("alone",
                     "Each start and each stop has the timer around it, and overlaps nothing. So "
                     "one of them can show more than start+stop does in a batch.");
  }
  if (any([](const CallCost &cost) { return cost.operation == "read+timestamp"; })) {
    text +=
        labelled("timestamp", "tare has no call for it: this is the cycle clock, then tare_read.");
  }
  return text;
}

}  // namespace

std::string calls_section(const Study &study, MissingReasons &missing) {
  if (study.calls.empty()) return "";
  const Request &request = study.request;
  std::string text;
  for (size_t size = request.least_events; size <= request.most_events; size++) {
    const CallRows rows = unfenced_rows(study, size);
    if (rows.empty()) continue;
    text += heading_for("Nanoseconds a call", rows.front()->subject);
    text += medians_table(study, rows, missing) + spread_and_plots(rows);
  }
  if (request.least_events < request.most_events) text += medians_by_size(study, missing);
  return text + '\n' + notes_on_calls(study);
}

}  // namespace tare::cli::cost
