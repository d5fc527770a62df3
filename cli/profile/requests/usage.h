// A thread that marks requests sometimes reads its own CPU time, switches and faults. These usage
// readings are the only evidence for times when switches and samples were not recorded.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profile/requests/pairing.h"
#include "profile/requests/usual_usage.h"

namespace tare::cli::profile {

// What a fault on a small page can take, from a quick machine to a guest whose host faults too.
constexpr double quickest_fault_ns = 300;
constexpr double common_fault_ns = 2000;
constexpr double slow_fault_ns = 5000;
constexpr double slowest_fault_ns = 50'000;

struct SegmentUsage {
  Bounds cpu_ns, faults;
  bool may_have_blocked, may_have_been_preempted;
};

class UsageReader {
 public:
  explicit UsageReader(const Capture &capture);

  // Nothing unless the thread took a reading at the segment's end.
  std::optional<SegmentUsage> used_in(const Segment &segment) const;

 private:
  bool is_like_a_new_thread(const Segment &segment, const UsageReading &last) const;

  const Capture &capture_;
  std::vector<std::optional<UsualUsage>> usual_usages_;  // by thread
  std::optional<double> start_ns_;
};

}  // namespace tare::cli::profile
