#include "profile/requests/contention.h"

#include <algorithm>

namespace tare::cli::profile {
namespace {

constexpr uint64_t neighbourhood_ns = 1'000'000'000;

}  // namespace

Contention::Contention(const Capture &capture, const Requests &requests)
    : capture_(capture), histories_(capture.threads.size()) {
  const auto saw = [&](Index thread, Interval interval) {
    Interval &seen = histories_[thread].seen;
    seen = {std::min(seen.start, interval.start), std::max(seen.end, interval.end)};
  };
  for (const Segment &segment : requests.segments()) saw(segment.thread, segment);
  for (Index thread = 0; thread < histories_.size(); thread++) {
    OffCpuSum sum;
    for (const OffCpu &off_cpu : capture.threads[thread].off_cpu_times) {
      saw(thread, off_cpu);
      histories_[thread].before.push_back(sum);
      sum.in_all += off_cpu.length();
      sum.preempted += off_cpu.preempted ? off_cpu.length() : 0;
    }
    histories_[thread].before.push_back(sum);
  }
}

Contention::OffCpuSum Contention::off_cpu_until(Index thread, uint64_t time) const {
  const std::vector<OffCpu> &off_cpu_times = capture_.threads[thread].off_cpu_times;
  const auto next = std::partition_point(off_cpu_times.begin(), off_cpu_times.end(),
                                         [&](const OffCpu &each) { return each.end <= time; });
  OffCpuSum away = histories_[thread].before[next - off_cpu_times.begin()];
  const uint64_t begun = next != off_cpu_times.end() && next->start < time ? time - next->start : 0;
  away.in_all += begun;
  away.preempted += begun && next->preempted ? begun : 0;
  return away;
}

double Contention::usual_wait(const Request &request, double cpu_ns) const {
  double on_cpu = 0, preempted = 0;
  for (const Segment *segment : request.segments) {
    const Interval seen = histories_[segment->thread].seen;
    const Interval sides[] = {
        {std::max(seen.start, request.start - std::min(request.start, neighbourhood_ns)),
         request.start},
        {request.end, std::min(seen.end, request.end + neighbourhood_ns)}};
    for (const Interval &side : sides) {
      if (side.end <= side.start) continue;
      const OffCpuSum from = off_cpu_until(segment->thread, side.start),
                      to = off_cpu_until(segment->thread, side.end);
      const uint64_t unseen = length_within(capture_.coverage.closed(TARE_ROLE_SWITCHES), side);
      on_cpu += side.length() - unseen - (to.in_all - from.in_all);
      preempted += to.preempted - from.preempted;
    }
  }
  // If the threads did less work than the request, the result is not scaled up.
  return cpu_ns > 0 ? preempted * cpu_ns / std::max(on_cpu, cpu_ns) : 0;
}

}  // namespace tare::cli::profile
