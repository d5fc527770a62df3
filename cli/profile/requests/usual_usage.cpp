#include "profile/requests/usual_usage.h"

#include <algorithm>
#include <vector>

#include "support/statistics.h"

namespace tare::cli::profile {
namespace {

constexpr size_t least_stretches = 5;
// To tell that something happens less than one time in twenty.
constexpr double least_cases = 20, rare = 1 / least_cases;

struct Stretch {
  RequestActivity activity;
  double cpu_ns, faults, waits, preemptions;
};

bool opens(const Edge &edge) {
  return edge.type == Edge::Type::begin || edge.type == Edge::Type::resume;
}

std::vector<Stretch> usual_stretches(const Thread &thread) {
  std::vector<Stretch> stretches;
  for (size_t i = 1; i < thread.usage.size(); i++) {
    const UsageReading &earlier = thread.usage[i - 1], &later = thread.usage[i];
    const RequestActivity activity = activity_in(thread, {earlier.time, later.time});
    // A stretch that is mostly one request is not typical: its reading was taken because that
    // request was slow.
    const bool is_usual = activity.longest_ns <= (later.time - earlier.time) / 2.0;
    if (!is_usual || !activity.requests || !activity.gaps || !can_follow(earlier, later)) continue;
    const auto grown = [&](auto field) {
      return static_cast<double>(later.*field - earlier.*field);
    };
    stretches.push_back({activity, grown(&UsageReading::cpu_ns), grown(&UsageReading::faults),
                         grown(&UsageReading::waits), grown(&UsageReading::preemptions)});
  }
  return stretches;
}

Bounds usual_rate(const std::vector<Stretch> &stretches, double Stretch::*amount,
                  double RequestActivity::*per) {
  std::vector<double> rates;
  rates.reserve(stretches.size());
  for (const Stretch &each : stretches) rates.push_back(each.*amount / each.activity.*per);
  std::sort(rates.begin(), rates.end());
  return {quantile(rates, 0.2), quantile(rates, 0.8)};
}

// By the switches that were recorded.
bool is_rare_in_requests(const Capture &capture, const Thread &thread, bool preempted) {
  if (!capture.recording.has(TARE_SAMPLE_SWITCHES)) return false;
  double requests = 0, with_one = 0;
  for (size_t i = 1; i < thread.edges.size(); i++) {
    const Edge &first = thread.edges[i - 1], &last = thread.edges[i];
    const Interval request{first.time, std::max(first.time, last.time)};
    if (!opens(first) || opens(last) || !capture.coverage.was_open(TARE_ROLE_SWITCHES, request))
      continue;
    bool has_one = false;
    for_each_within(thread.off_cpu_times, request, [&](const OffCpu &off_cpu, Interval part) {
      has_one |= off_cpu.preempted == preempted && part.length() > 0;
    });
    requests++;
    with_one += has_one;
  }
  return requests >= least_cases && with_one <= rare * requests;
}

// Finds whether the thread regularly blocks, or is regularly preempted, between requests.
// Discounting those switches can mislead: a slow request's own switch is overlooked, and a stray
// one of the other kind gets the blame. The usual stretches show how often that would happen. A
// thread can have both patterns, as its client moves between its CPU and another.
std::optional<SwitchPattern> switch_pattern_of(const Capture &capture, const Thread &thread,
                                               std::vector<Stretch> stretches, bool preempted) {
  const auto own = preempted ? &Stretch::preemptions : &Stretch::waits;
  const auto stray = preempted ? &Stretch::waits : &Stretch::preemptions;
  stretches.erase(std::remove_if(stretches.begin(), stretches.end(),
                                 [&](const Stretch &each) { return each.*own <= each.*stray; }),
                  stretches.end());
  if (stretches.size() < least_cases) return std::nullopt;
  SwitchPattern pattern{usual_rate(stretches, own, &RequestActivity::gaps)};
  // If nearly every gap between requests has one switch, any more come from the requests.
  pattern.per_gap.most = std::min(1.0, pattern.per_gap.most);
  if (pattern.per_gap.least > 0.9) pattern.per_gap.least = 1;
  const auto misleading =
      std::count_if(stretches.begin(), stretches.end(), [&](const Stretch &each) {
        return each.*stray > 0 && pattern.explains(each.*own + 1, each.activity);
      });
  if (misleading > rare * stretches.size() || !is_rare_in_requests(capture, thread, preempted))
    return std::nullopt;
  return pattern;
}

}  // namespace

bool can_follow(const UsageReading &earlier, const UsageReading &later) {
  return earlier.cpu_ns <= later.cpu_ns && earlier.waits <= later.waits &&
         earlier.preemptions <= later.preemptions && earlier.faults <= later.faults;
}

RequestActivity activity_in(const Thread &thread, Interval bounds) {
  RequestActivity activity;
  uint64_t reached = bounds.start;
  for (auto edge = first_from(thread.edges, bounds.start);
       edge != thread.edges.end() && edge->time <= bounds.end; ++edge) {
    activity.requests += opens(*edge) && edge->time < bounds.end;
    activity.gaps += opens(*edge) && edge->time > bounds.start;
    if (edge->time <= reached) continue;
    activity.longest_ns = std::max<double>(activity.longest_ns, edge->time - reached);
    reached = edge->time;
  }
  activity.longest_ns = std::max<double>(activity.longest_ns, bounds.end - reached);
  return activity;
}

std::optional<UsualUsage> usual_usage_of(const Capture &capture, const Thread &thread) {
  const std::vector<Stretch> stretches = usual_stretches(thread);
  if (stretches.size() < least_stretches) return std::nullopt;
  return UsualUsage{usual_rate(stretches, &Stretch::cpu_ns, &RequestActivity::requests),
                    usual_rate(stretches, &Stretch::faults, &RequestActivity::requests),
                    switch_pattern_of(capture, thread, stretches, false),
                    switch_pattern_of(capture, thread, stretches, true)};
}

std::optional<double> usual_start_ns(const Capture &capture) {
  std::vector<double> starts;
  for (const Thread &thread : capture.threads) {
    if (thread.edges.size() < 2) continue;
    const uint64_t begin = thread.edges[0].time, end = thread.edges[1].time;
    const auto reading = first_from(thread.usage, end);
    if (reading == thread.usage.end() || reading->time != end || end < begin) continue;
    // Only a request without a switch is known to have run for all of its time.
    if (reading->waits + reading->preemptions == 0)
      starts.push_back(reading->cpu_ns - std::min(reading->cpu_ns, end - begin));
  }
  if (starts.size() < least_cases) return std::nullopt;
  std::sort(starts.begin(), starts.end());
  return quantile(starts, 1 - rare);
}

}  // namespace tare::cli::profile
