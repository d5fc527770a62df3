// What a read costs inside real work, which has pushed its code and data out of the caches.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cost/setup.h"

namespace tare::cli::cost {

struct PartKind {
  const char *key;
  const char *title;
  const char *event;
};

inline constexpr PartKind part_kinds[] = {
    {"user_cycles", "user cycles", "cycles:u"},
    {"kernel_cycles", "kernel cycles", "cycles:k"},
    {"l1_misses", "L1 misses", "L1-dcache-load-misses:uk"},
    {"tlb_misses", "TLB misses", "dTLB-load-misses:uk"},
};

// What one read adds to an event's count: the median with a read, minus the median without.
struct Part {
  std::optional<double> count;
  std::string missing;
};

struct ReadInWork {
  Subject subject;
  Timings timings;
  std::array<Part, std::size(part_kinds)> parts;
  double work_ns;         // the median run, without the reads themselves
  double change_percent;  // of `work_ns`, against the work with no counters open
};

struct WorkloadCost {
  std::string name, description;
  size_t runs;
  double work_ns;        // the median run with no counters open
  double noise_percent;  // the distance between its quartiles
  std::vector<ReadInWork> reads;
};

std::vector<WorkloadCost> time_under_workloads(const Setup &setup);

}  // namespace tare::cli::cost
