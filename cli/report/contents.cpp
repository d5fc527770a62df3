#include "report/contents.h"

#include <algorithm>

#include "report/metric_choice.h"
#include "report/notes.h"

namespace tare::cli::report {
namespace {

bool holds(const std::vector<size_t> &indices, size_t index) {
  return std::find(indices.begin(), indices.end(), index) != indices.end();
}

// A metric's name stands for its events.
std::vector<size_t> choose_events(const RegionProfile &profile, const std::vector<Metric> &metrics,
                                  const std::vector<std::string> &lists) {
  std::vector<std::string> known;
  known.reserve(profile.events.size() + metrics.size());
  for (const Event &event : profile.events) known.push_back(event.name);
  const size_t event_count = known.size();
  for (const Metric &metric : metrics) known.push_back(metric.name);

  std::vector<size_t> chosen;
  for (const size_t index : find_events(known, lists)) {
    const std::vector<size_t> events =
        index < event_count ? std::vector{index} : metrics[index - event_count].events();
    for (const size_t event : events) {
      if (!holds(chosen, event)) chosen.push_back(event);
    }
  }
  return chosen;
}

}  // namespace

Contents::Contents(const Report &report, const Selection &selection)
    : spreads(report.profile), notes(notes_on(report)) {
  MetricChoice choice(report.profile);
  std::vector<Metric> available = choice.available();
  events = choose_events(report.profile, available, selection.events);
  metrics = choice.named(selection.metrics);
  if (!selection.metrics.empty() && !selection.with_other_metrics) available.clear();
  for (Metric &metric : available) {
    const auto is_chosen = [this](size_t event) { return holds(events, event); };
    const auto is_same = [&metric](const Metric &other) { return other.name == metric.name; };
    if (std::all_of(metric.events().begin(), metric.events().end(), is_chosen) &&
        std::none_of(metrics.begin(), metrics.end(), is_same)) {
      metrics.push_back(std::move(metric));
    }
  }
  for (std::string &note : choice.notes_on(metrics)) notes.push_back(std::move(note));
  for (std::string &note : notes_on_joined_paths(report.profile.tree, spreads.joined_roots())) {
    notes.push_back(std::move(note));
  }
}

}  // namespace tare::cli::report
