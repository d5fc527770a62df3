// The total to which a report's percentages refer: the samples, plus the time in which none could
// be taken.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/load/capture.h"

namespace tare::cli::profile {

constexpr const char *unsampled_name = "[unsampled]";

struct SampleTotal {
  uint64_t weight;     // that of the samples, and `unsampled`
  uint64_t unsampled;  // 0 unless it is more than chance would give
  std::string meaning;
  std::vector<std::string> causes;  // the possible reasons for `unsampled`
  bool is_complete;                 // whether a total was measured apart from the samples
};

SampleTotal sample_total_of(const Capture &capture);

// The weights of the samples whose outer callers are missing.
struct ShortStacks {
  uint64_t truncated = 0, not_unwound = 0;
};

ShortStacks short_stacks_of(const Capture &capture);

// A share that is below 1 never reads as 100%, nor one above 0 as 0%.
std::string coverage_text(double share);

}  // namespace tare::cli::profile
