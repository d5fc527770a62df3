#include "profile/requests/usage.h"

#include <algorithm>

#include "support/statistics.h"

namespace tare::cli::profile {
namespace {

constexpr size_t least_stretches = 5;

// A busy machine can use up its thread ids in a second, and unseen if forks are not recorded.
constexpr uint64_t shortest_reuse_ns = 1'000'000'000;

bool can_follow(const UsageReading &earlier, const UsageReading &later) {
  return earlier.cpu_ns <= later.cpu_ns && earlier.waits <= later.waits &&
         earlier.preemptions <= later.preemptions && earlier.faults <= later.faults;
}

Bounds usual_range(std::vector<double> &values) {
  std::sort(values.begin(), values.end());
  return {quantile(values, 0.2), quantile(values, 0.8)};
}

// What is left of `total` after `spent`.
Bounds rest_of(double total, Bounds spent) {
  return {std::max(0.0, total - spent.most), std::max(0.0, total - spent.least)};
}

}  // namespace

Meter::Meter(const Capture &capture) : capture_(capture) {
  for (const Thread &thread : capture.threads) habits_.push_back(habit_of(thread));
}

Meter::Lead Meter::lead_of(const Thread &thread, Interval bounds) {
  Lead lead;
  uint64_t reached = bounds.start;
  for (auto edge = first_from(thread.edges, bounds.start);
       edge != thread.edges.end() && edge->time < bounds.end; ++edge) {
    lead.requests += edge->kind == Edge::Kind::begin || edge->kind == Edge::Kind::resume;
    lead.longest_ns = std::max<double>(lead.longest_ns, edge->time - std::min(reached, edge->time));
    reached = std::max(reached, edge->time);
  }
  lead.longest_ns = std::max<double>(lead.longest_ns, bounds.end - reached);
  return lead;
}

std::optional<Meter::Habit> Meter::habit_of(const Thread &thread) {
  std::vector<double> cpu_ns, faults;
  for (size_t i = 1; i < thread.usage.size(); i++) {
    const UsageReading &earlier = thread.usage[i - 1], &later = thread.usage[i];
    const Lead stretch = lead_of(thread, {earlier.time, later.time});
    // One that is mostly a single request ended for that request's slowness.
    const bool is_usual = stretch.longest_ns <= (later.time - earlier.time) / 2.0;
    if (!is_usual || stretch.requests == 0 || !can_follow(earlier, later)) continue;
    cpu_ns.push_back((later.cpu_ns - earlier.cpu_ns) / stretch.requests);
    faults.push_back((later.faults - earlier.faults) / stretch.requests);
  }
  if (cpu_ns.size() < least_stretches) return std::nullopt;
  return Habit{usual_range(cpu_ns), usual_range(faults)};
}

std::optional<Used> Meter::used_in(const Segment &segment) const {
  const Thread &thread = capture_.threads[segment.thread];
  const auto last = first_from(thread.usage, segment.end);
  if (last == thread.usage.end() || last->time != segment.end) return std::nullopt;
  const auto after_baseline =
      std::partition_point(thread.usage.begin(), last,
                           [&](const UsageReading &each) { return each.time <= segment.start; });
  const bool has_baseline =
      after_baseline != thread.usage.begin() && can_follow(after_baseline[-1], *last);
  const UsageReading baseline = has_baseline ? after_baseline[-1] : UsageReading{};
  const Interval before{baseline.time, segment.start};
  const bool may_be_another_threads = has_baseline && before.length() > shortest_reuse_ns &&
                                      !capture_.coverage.was_open(TARE_ROLE_TASKS, before);
  const UsageReading surely = may_be_another_threads ? UsageReading{} : baseline;

  Used used{{}, {}, last->waits > surely.waits, last->preemptions > surely.preemptions};
  const bool never_left = !used.may_have_blocked && !used.may_have_been_preempted;
  const auto cpu_ns = static_cast<double>(last->cpu_ns - baseline.cpu_ns);
  const auto faults = static_cast<double>(last->faults - baseline.faults);
  const auto length = static_cast<double>(segment.length());

  // What the thread used between the baseline and the segment.
  Bounds cpu_before{0, has_baseline ? before.length() : cpu_ns}, faults_before{0, faults};
  if (never_left) cpu_before.most = std::min(cpu_before.most, std::max(0.0, cpu_ns - length));
  if (const std::optional<Habit> &habit = habits_[segment.thread]; habit && has_baseline) {
    // No habit tells what the thread did in its longest step, which may have been other work.
    const Lead lead = lead_of(thread, before);
    const double fewest = std::max(0.0, lead.requests - 1), most = lead.requests + 1;
    cpu_before.most = std::min(cpu_before.most, most * habit->cpu_ns.most + lead.longest_ns);
    cpu_before.least = std::min(cpu_before.most, fewest * habit->cpu_ns.least);
    faults_before = {fewest * habit->faults.least,
                     most * habit->faults.most + lead.longest_ns / quickest_fault_ns};
  }
  faults_before.most = std::min(faults_before.most, cpu_before.most / quickest_fault_ns);
  faults_before.least = std::min(faults_before.least, faults_before.most);

  used.cpu_ns = rest_of(cpu_ns, cpu_before);
  used.faults = rest_of(faults, faults_before);
  if (may_be_another_threads) {
    used.cpu_ns.most = last->cpu_ns;
    used.faults.most = last->faults;
  }
  used.cpu_ns = {std::min(used.cpu_ns.least, length), std::min(used.cpu_ns.most, length)};
  return used;
}

}  // namespace tare::cli::profile
