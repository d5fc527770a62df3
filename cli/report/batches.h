// A batch is the repeats that one `tare run -r` made, or else a single run. A run's id shows which
// batch it belongs to.
#pragma once

#include <string>
#include <vector>

#include "report/runs.h"

namespace tare::cli::report {

// "BATCH.r1" for the first.
std::string id_of_repeat(const std::string &batch, int64_t number);

struct Batch {
  std::string id;
  std::vector<size_t> runs;  // indices, the oldest first
};

// The oldest comes first.
std::vector<Batch> sort_into_batches(const std::vector<Run> &runs);

// As choose_runs() does, but for "all".
size_t choose_batch(const std::vector<Batch> &batches, const std::string &choice,
                    const std::string &location);

}  // namespace tare::cli::report
