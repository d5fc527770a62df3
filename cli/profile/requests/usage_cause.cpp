#include "profile/requests/usage_cause.h"

#include <algorithm>

namespace tare::cli::profile {
namespace {

Bounds beyond(Bounds own, Bounds usual) {
  return {std::max(0.0, own.least - usual.most), std::max(0.0, own.most - usual.least)};
}

Verdict work_or_faults(const Evidence &evidence, Bounds work, Bounds faults) {
  if (evidence.sample_was_due && !evidence.records_lost) {
    // Samples show how much of it was in user mode, to within one.
    const Bounds on_cpu = evidence.usage_bounds->on_cpu;
    const double user = evidence.sampled_user_ns, period = evidence.period_ns;
    if (on_cpu.most - user + period < work.least / 2) return {Cause::cpu, ""};
    if (user + period < work.least / 2 && faults.least * slow_fault_ns > work.most / 2)
      return {Cause::page_faults, ""};
  }
  if (faults.least * common_fault_ns > work.most / 2) return {Cause::page_faults, ""};
  if (faults.most * slow_fault_ns < work.least / 2) return {Cause::cpu, ""};
  return {Cause::unknown,
          "it was on a CPU, and its page faults may or may not have filled that time"};
}

}  // namespace

Verdict cause_by_usage(const Evidence &evidence, const UsualRequest &usual, double wait_per_work) {
  const UsageBounds &own = *evidence.usage_bounds;
  const Times &times = usual.times;
  const double unsplit = usual.is_split ? 0 : times.running;
  const double usual_work = times.running + times.faulting;
  const Bounds work = beyond(own.on_cpu, {usual_work - unsplit, usual_work});
  const double paused = std::max(0.0, evidence.times.paused - times.paused);
  Bounds blocked = beyond(own.blocked, {times.blocked, times.blocked + unsplit});
  blocked += {paused, paused};
  const Bounds all_preempted = beyond(own.preempted, {times.preempted, times.preempted + unsplit});

  // On a busy CPU, long work is sure to be preempted. That preemption is blamed on the work.
  const Bounds wait_for_work{std::min(all_preempted.least, work.least * wait_per_work),
                             std::min(all_preempted.most, work.most * wait_per_work)};
  const Bounds preempted = beyond(all_preempted, wait_for_work);
  Bounds working = work;
  working += wait_for_work;

  if (blocked.least > std::max({working.most, preempted.most, own.stolen.most}))
    return {Cause::blocked, ""};
  if (preempted.least > std::max({working.most, blocked.most, own.stolen.most}))
    return {Cause::preempted, ""};
  if (working.least > std::max({blocked.most, preempted.most, own.stolen.most}))
    return work_or_faults(evidence, work, beyond(own.faults, {usual.faults, usual.faults}));
  if (own.stolen.least > working.most) {
    return {Cause::unknown,
            "its thread neither ran nor was switched out, as when a hypervisor takes the CPU"};
  }
  if (evidence.times.total() - times.total() - work.most > working.most) {
    return {Cause::unknown,
            "it waited while context switches were not recorded, and its thread both blocked and "
            "was preempted"};
  }
  return {Cause::unknown,
          "context switches were not recorded, and its thread's CPU time does not tell whether it "
          "ran or waited more"};
}

std::optional<Times> times_by_usage(const Evidence &evidence) {
  const UsageBounds &own = *evidence.usage_bounds;
  const double latency = evidence.times.total();
  if (std::max({own.on_cpu.width(), own.blocked.width(), own.preempted.width(), own.stolen.most}) >
      latency / 10) {
    return std::nullopt;
  }
  Times times;
  times.paused = evidence.times.paused;
  times.blocked = own.blocked.middle();
  times.preempted = own.preempted.middle();
  const double on_cpu = std::max(0.0, latency - times.total());
  times.faulting = std::min(on_cpu, own.faults.least * common_fault_ns);
  times.running = on_cpu - times.faulting;
  return times;
}

}  // namespace tare::cli::profile
