// Where the samples fell, heaviest first. Every share is of weight, not of their number.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/names/profile.h"

namespace tare::cli::profile {

struct SampleSum {
  uint64_t samples = 0, weight = 0;

  void add(uint64_t sample_weight) {
    samples++;
    weight += sample_weight;
  }
};

struct HotFunction : SampleSum {
  Index function = none;
  uint64_t with_callees = 0;  // meaningful with call chains
};

struct HotLine : SampleSum {
  Index function;
  SourceLine line;
};

struct HotData : SampleSum {
  std::string source;    // for a source
  uint64_t address = 0;  // for a cache line, with a function that touched it
  Index function = none;
  std::optional<double> mean_latency;  // in cycles
};

std::vector<HotFunction> hot_functions(const Profile &profile);
// By the program's function that caused them.
std::vector<HotFunction> faulting_functions(const Profile &profile);
// Reads only as many line tables as the first `limit` lines need.
std::vector<HotLine> hot_lines(const Profile &profile, const std::vector<HotFunction> &functions,
                               size_t limit);
std::vector<HotData> hot_sources(const Profile &profile);
std::vector<HotData> hot_cache_lines(const Profile &profile);

}  // namespace tare::cli::profile
