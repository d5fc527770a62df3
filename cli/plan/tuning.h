// Tries ring sizes, watermarks and batches' sizes on the user's program.
#pragma once

#include "plan/runs.h"
#include "support/json.h"

namespace tare::cli::sampling {

// The runs of one setting.
struct Candidate {
  tare_sampler_options options;
  std::vector<SampledRun> runs;  // the quickest first

  const SampledRun &median() const { return runs[(runs.size() - 1) / 2]; }
};

struct Tuning {
  std::vector<Candidate> candidates;
  size_t recommended = 0;
  double noise_ns = 0;                  // the largest difference between two runs of one setting
  bool times_differ = false;            // whether any two settings differ by more than that
  std::optional<uint64_t> cache_share;  // of the last level, for one core, in bytes
};

// `options.batch` is 0 unless PEBS batches.
Tuning tune_buffer(Runner &runner, const tare_sampler_options &options);

std::string tuning_text(const Tuning &tuning);
Json tuning_json(const Tuning &tuning);

}  // namespace tare::cli::sampling
