#include "profile/requests/usage.h"

#include <algorithm>

namespace tare::cli::profile {
namespace {

// A busy machine can use up its thread ids in a second, and unseen if forks are not recorded.
constexpr uint64_t shortest_reuse_ns = 1'000'000'000;

// Whether all of these switches fell between requests. If no switch of the other kind could explain
// a wait, the pattern must be exact.
bool fell_between_requests(const std::optional<SwitchPattern> &pattern, uint64_t switches,
                           uint64_t others, const RequestActivity &lead) {
  return pattern && switches > others && (others > 0 || pattern->per_gap.width() == 0) &&
         pattern->explains(switches, lead);
}

// What is left of `total` after `spent`.
Bounds rest_of(double total, Bounds spent) {
  return {std::max(0.0, total - spent.most), std::max(0.0, total - spent.least)};
}

}  // namespace

UsageReader::UsageReader(const Capture &capture)
    : capture_(capture), start_ns_(usual_start_ns(capture)) {
  for (const Thread &thread : capture.threads)
    usual_usages_.push_back(usual_usage_of(capture, thread));
}

// Whether it is the thread's first request, after no more work than threads usually start with.
bool UsageReader::is_like_a_new_thread(const Segment &segment, const UsageReading &last) const {
  const std::vector<Edge> &edges = capture_.threads[segment.thread].edges;
  const auto own = first_from(edges, segment.start);
  return start_ns_ && last.cpu_ns <= segment.length() + *start_ns_ &&
         (own == edges.begin() || segment.start - own[-1].time > shortest_reuse_ns);
}

std::optional<SegmentUsage> UsageReader::used_in(const Segment &segment) const {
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

  const uint64_t waits = last->waits - surely.waits;
  const uint64_t preemptions = last->preemptions - surely.preemptions;
  SegmentUsage used{{}, {}, waits > 0, preemptions > 0};
  const bool never_left = !used.may_have_blocked && !used.may_have_been_preempted;
  const auto cpu_ns = static_cast<double>(last->cpu_ns - baseline.cpu_ns);
  const auto faults = static_cast<double>(last->faults - baseline.faults);
  const auto length = static_cast<double>(segment.length());

  // What the thread used between the baseline and the segment.
  Bounds cpu_before{0, has_baseline ? before.length() : cpu_ns}, faults_before{0, faults};
  if (never_left) cpu_before.most = std::min(cpu_before.most, std::max(0.0, cpu_ns - length));
  if (const std::optional<UsualUsage> &usual_usage = usual_usages_[segment.thread];
      usual_usage && has_baseline) {
    // The longest step may have been other work than a request, so it gets no estimate.
    const RequestActivity lead = activity_in(thread, before);
    const double fewest = std::max(0.0, lead.requests - 1), most = lead.requests + 1;
    cpu_before.most = std::min(cpu_before.most, most * usual_usage->cpu_ns.most + lead.longest_ns);
    cpu_before.least = std::min(cpu_before.most, fewest * usual_usage->cpu_ns.least);
    faults_before = {fewest * usual_usage->faults.least,
                     most * usual_usage->faults.most + lead.longest_ns / quickest_fault_ns};
    used.may_have_blocked &= !fell_between_requests(usual_usage->waits, waits, preemptions, lead);
    used.may_have_been_preempted &=
        !fell_between_requests(usual_usage->preemptions, preemptions, waits, lead);
  }
  faults_before.most = std::min(faults_before.most, cpu_before.most / quickest_fault_ns);
  faults_before.least = std::min(faults_before.least, faults_before.most);

  used.cpu_ns = rest_of(cpu_ns, cpu_before);
  used.faults = rest_of(faults, faults_before);
  if (may_be_another_threads) {
    used.cpu_ns.most = last->cpu_ns;
    used.faults.most = last->faults;
  }
  if ((!has_baseline || may_be_another_threads) && is_like_a_new_thread(segment, *last)) {
    used.cpu_ns = rest_of(last->cpu_ns, {0, *start_ns_});
    used.faults = rest_of(last->faults, {0, *start_ns_ / quickest_fault_ns});
  }
  used.cpu_ns = {std::min(used.cpu_ns.least, length), std::min(used.cpu_ns.most, length)};
  return used;
}

}  // namespace tare::cli::profile
