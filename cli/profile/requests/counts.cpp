#include "profile/requests/counts.h"

#include <algorithm>

#include "support/statistics.h"

namespace tare::cli::profile {
namespace {

constexpr double least_rise = 0.1, high_quantile = 0.99;

// Null if there are none, or if a coarse clock gave two stretches the same end.
const int64_t *counts_at_end(const Capture &capture, const Segment &segment) {
  const RequestCounts &counted = capture.threads[segment.thread].counted;
  const auto [first, end] =
      std::equal_range(counted.times.begin(), counted.times.end(), segment.end);
  if (end - first != 1) return nullptr;
  return &counted.values[(first - counted.times.begin()) * capture.counted_events.size()];
}

}  // namespace

Counts counts_of(const Capture &capture, const Request &request) {
  const size_t events = capture.counted_events.size();
  if (events == 0 || request.segments.empty()) return Counts(events);
  Counts counts(events, 0);
  for (const Segment *segment : request.segments) {
    const int64_t *values = counts_at_end(capture, *segment);
    for (size_t event = 0; event < events; event++) {
      std::optional<int64_t> &sum = counts[event];
      if (!sum || !values || values[event] == TARE_MISSING ||
          __builtin_add_overflow(*sum, values[event], &*sum))
        sum.reset();
    }
  }
  return counts;
}

bool UsualCount::is_passed_by(int64_t count) const {
  return static_cast<double>(count) > std::max(high, median * (1 + least_rise));
}

UsualCounts usual_counts_of(const Capture &capture, const std::vector<const Request *> &usual) {
  std::vector<std::vector<int64_t>> by_event(capture.counted_events.size());
  for (const Request *request : usual) {
    const Counts counts = counts_of(capture, *request);
    for (size_t event = 0; event < counts.size(); event++) {
      if (counts[event]) by_event[event].push_back(*counts[event]);
    }
  }
  UsualCounts counts(by_event.size());
  for (size_t event = 0; event < counts.size(); event++) {
    std::vector<int64_t> &values = by_event[event];
    std::sort(values.begin(), values.end());
    if (!values.empty())
      counts[event] = UsualCount{quantile(values, 0.5), quantile(values, high_quantile)};
  }
  return counts;
}

std::vector<size_t> risen_events(const Counts &own, const UsualCounts &usual) {
  std::vector<size_t> events;
  for (size_t event = 0; event < usual.size(); event++) {
    if (own[event] && usual[event] && usual[event]->is_passed_by(*own[event]))
      events.push_back(event);
  }
  return events;
}

}  // namespace tare::cli::profile
