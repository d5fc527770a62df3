// A recording that has been written.
#pragma once

#include <tare/sample.h>

#include <optional>
#include <string>

#include "record/trigger.h"

namespace tare::cli::sampling {

struct WrittenFile {
  std::string path;
  uint64_t bytes = 0;
  tare_sample_totals totals{};
  uint64_t first_period = 0;
  // The rest is for --keep.
  std::string cause{};  // "signal", "slow" or "end"
  uint64_t start_time = 0, start_unix_ns = 0;
  std::optional<SlowRequest> slow{};
};

}  // namespace tare::cli::sampling
