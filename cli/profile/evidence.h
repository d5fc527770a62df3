// What the records show of one request, before any comparison with others.
#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "profile/requests.h"

namespace tare::cli::profile {

// Nanoseconds, which add up to a request's latency. `faulting` is an estimate, and `running` is
// the rest of the time on a CPU.
struct Times {
  double running = 0, faulting = 0, blocked = 0, paused = 0, preempted = 0;

  static constexpr double Times::*parts[] = {&Times::running, &Times::faulting, &Times::blocked,
                                             &Times::paused, &Times::preempted};

  double total() const { return running + faulting + blocked + paused + preempted; }
};

struct Evidence {
  Times times;
  double sampled_running_ns = 0;  // how much of `running` samples account for
  double period_ns = 0;           // between samples at the time; 0 if they do not measure time
  double faults = 0;
  double unseen_faulting_ns = 0;  // what could pass between two samples of faults
  std::vector<const Sample *> samples, fault_samples;
  bool records_lost = false;
  bool faults_are_known = false;  // they were sampled for all of its time
};

class Witness {
 public:
  explicit Witness(const Profile &profile);

  Evidence about(const Request &request) const;

  // The time that a unit of period stands for; 0 for events that say little about time.
  double ns_per_event() const { return ns_per_event_; }

  // Whether the kernel was entered at an instruction that is known to fault.
  bool is_in_fault(const Sample &sample) const;

 private:
  double add_segment(const Segment &segment, Evidence &evidence) const;
  void split_cpu_time(double on_cpu, double among_faults, Evidence &evidence) const;

  const Profile &profile_;
  double ns_per_event_;
  std::unordered_set<Index> faulting_places_;
};

}  // namespace tare::cli::profile
