// What the records show of one request, before any comparison with others.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_set>
#include <vector>

#include "profile/names/profile.h"
#include "profile/requests/counts.h"
#include "profile/requests/usage.h"

namespace tare::cli::profile {

// Nanoseconds, which add up to a request's latency. `faulting` is an estimate, and `running` is
// all that is not known to be something else.
struct Times {
  double running = 0, faulting = 0, blocked = 0, paused = 0, preempted = 0;

  static constexpr double Times::*parts[] = {&Times::running, &Times::faulting, &Times::blocked,
                                             &Times::paused, &Times::preempted};

  double total() const { return running + faulting + blocked + paused + preempted; }
};

// Bounds on how a request spent its time, not counting pauses. They come from its threads' usage
// readings, and from any context switches that were recorded.
struct UsageBounds {
  Bounds on_cpu, blocked, preempted;
  Bounds stolen;  // neither running nor switched out, as when a hypervisor takes the CPU
  Bounds faults;
};

struct Evidence {
  Times times;
  double sampled_running_ns = 0;  // how much of `running` samples account for
  double sampled_user_ns = 0;
  // It ran long enough to be sampled. Its CPU time without samples in user mode was then the
  // kernel's.
  bool sample_was_due = false;
  double period_ns = 0;  // between samples at the time; 0 if they do not measure time
  double faults = 0;
  double unseen_faulting_ns = 0;  // the time that faults could take without one being sampled
  std::vector<const Sample *> samples, fault_samples;
  std::optional<UsageBounds> usage_bounds;  // if a thread took a reading at its end or at a pause
  Counts counts;
  bool records_lost = false;
  // Whether each kind of record was being taken for the whole of the request.
  bool samples_are_known = true, switches_are_known = false, faults_are_known = false;
};

class EvidenceGatherer {
 public:
  explicit EvidenceGatherer(const Profile &profile);

  Evidence about(const Request &request) const;

  // Whether the role's stream was open for all of its time, and lost nothing.
  bool saw_all_of(const Request &request, tare_role role) const;

  // The time that a unit of period stands for; 0 for events that say little about time.
  double ns_per_event() const { return ns_per_event_; }

  // Whether the kernel was entered at an instruction that is known to fault.
  bool is_in_fault(const Sample &sample) const;

 private:
  double add_segment(const Segment &segment, Evidence &evidence) const;
  bool add_usage_bounds(const Segment &segment, UsageBounds &usage_bounds) const;
  void split_cpu_time(double on_cpu, double among_faults, Evidence &evidence) const;

  const Profile &profile_;
  UsageReader usage_reader_;
  double ns_per_event_;
  std::unordered_set<Index> faulting_places_;
};

}  // namespace tare::cli::profile
