// Timed runs of the user's program, plain and sampled.
#pragma once

#include <tare/sample.h>

#include <optional>
#include <string>
#include <vector>

#include "record/unwinding.h"
#include "support/child.h"

namespace tare::cli::sampling {

struct SampledRun {
  double elapsed_ns = 0;
  tare_sample_totals totals{};
  uint64_t bytes = 0, ring_bytes = 0, watermark_bytes = 0;
  uint64_t batch = 0;  // 0 without batches
  std::optional<int64_t> cache_misses;
};

// plain() and sampled() repeat the run, and give the one with the median time.
class Runner {
 public:
  // With `quiet`, the program's output goes to standard error.
  Runner(std::vector<std::string> command, CallGraph call_graph, int repeats, bool quiet);

  // Fills in what the caller of tare_plan_sampling() must.
  tare_plan plain(const tare_sampling &sampling);
  SampledRun sampled(const tare_sampler_options &options);
  SampledRun sampled_once(tare_sampler_options options, bool count_misses);

  int repeats() const { return repeats_; }

 private:
  void start(std::optional<Child> &child);
  void check_end(const ChildEnd &end) const;
  tare_plan plain_once(const tare_sampling &sampling);

  Supervisor supervisor_;
  std::vector<std::string> command_;
  CallGraph call_graph_;
  int repeats_;
  bool quiet_;
  off_t input_start_;
};

}  // namespace tare::cli::sampling
