// Tries ring sizes, watermarks and batching on the user's program.
#pragma once

#include "plan/runs.h"
#include "support/json.h"

namespace tare::cli::sampling {

struct Tuning {
  std::vector<SampledRun> runs;
  size_t recommended = 0;
  std::optional<uint64_t> cache_share;  // of the last level, for one core, in bytes
};

Tuning tune_buffer(Runner &runner, tare_sampler_options options, bool can_batch);

std::string tuning_text(const Tuning &tuning);
Json tuning_json(const Tuning &tuning);

}  // namespace tare::cli::sampling
