// A budget may close streams for a while, which leaves gaps. This keeps track of when each stream
// was open. It estimates a gap by giving more weight to the samples on both sides of it.
#pragma once

#include <cstdint>
#include <vector>

#include "profile/load/interval.h"
#include "profile/load/recording.h"

namespace tare::cli::profile {

// A span in which samples were taken.
struct SampledSpan : Interval {
  uint64_t cpu_ns;
  int64_t events;    // as the counter counted them, or TARE_MISSING
  uint64_t cost_ns;  // kernel time that the recording itself caused
  uint64_t samples = 0;
  double periods = 0;                       // the sum over its samples
  double kernel_periods = 0;                // the sum over its samples in the kernel
  double scale = 1;                         // its CPU time with its share of gaps, over its own
  double user_scale = 1, kernel_scale = 1;  // a sample's weight over its period
};

// Without spans, every stream was open throughout and no sample is scaled.
class Coverage {
 public:
  Coverage() = default;
  // `last_heard` is the time of the last sample, fault or switch.
  Coverage(const Recording &recording, std::vector<tare_span> spans, uint64_t last_heard);

  // Count every sample, spread the gaps, and only then ask for weights.
  void count(uint64_t time, uint64_t period, bool in_kernel);
  void spread_gaps(const Recording &recording);
  // What a sample stands for: its period, and its part of the gaps beside it.
  uint64_t weight_of(uint64_t time, uint64_t period, bool in_kernel) const;

  // In order and disjoint.
  const std::vector<Interval> &closed(tare_role role) const { return roles_[role].closed; }
  bool was_open(tare_role role, Interval bounds) const {
    return length_within(closed(role), bounds) == 0;
  }
  // The share of the CPU time in which the role's stream was open.
  double share(tare_role role) const { return cpu_ns_ > 0 ? roles_[role].cpu_ns / cpu_ns_ : 1; }
  double share_of_elapsed(tare_role role) const;

  const std::vector<SampledSpan> &sampled_spans() const { return sampled_; }
  size_t gap_count() const { return gaps_.size(); }
  double cpu_ns() const { return cpu_ns_; }
  // The CPU time of the gaps that could not be estimated, as no samples are near them.
  double unfilled_cpu_ns() const { return unfilled_cpu_ns_; }
  // The summed periods of the samples whose span is missing from the file.
  double periods_without_span() const { return periods_without_span_; }

 private:
  struct Role {
    std::vector<Interval> closed;
    double cpu_ns = 0;
  };
  struct Gap {
    size_t next_sampled;  // an index into `sampled_`
    double cpu_ns;
  };

  void add(const Recording &recording, Interval interval, uint64_t streams, uint64_t cpu_ns);
  size_t span_at(uint64_t time) const;
  double reach_cpu_ns(size_t gap) const;
  double least_filling_cpu_ns(bool periods_are_ns) const;

  Role roles_[TARE_ROLE_ENDS + 1];
  std::vector<SampledSpan> sampled_;
  std::vector<Gap> gaps_;
  std::vector<Interval> without_span_;
  Interval spanned_{0, 0};
  double cpu_ns_ = 0, unfilled_cpu_ns_ = 0, periods_without_span_ = 0;
  mutable size_t recent_span_ = 0;
};

}  // namespace tare::cli::profile
