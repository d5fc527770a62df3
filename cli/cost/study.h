// What `tare cost` finds out, apart from how it is shown.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cost/paths.h"
#include "cost/timer.h"

namespace tare::cli::cost {

// Nanoseconds a call. With a batch above 1 they describe the batches' means, not single calls.
struct Result {
  std::string operation;
  Path path;
  size_t calls;
  size_t batch;
  double minimum;
  double median;
  double p99;
  std::optional<double> speedup;  // of the user path's median over the syscall path's
};

struct Missing {
  std::string operation;
  Path path;
  std::string reason;
};

struct Study {
  Events events;
  std::string user_mechanism;  // as tare_path_name() gives it; empty if that path is missing
  Timer timer;
  size_t iterations;
  std::vector<Result> results;
  std::vector<Missing> missing;
};

// Times at least `iterations` calls of each operation on each path.
Study run_study(size_t iterations);

}  // namespace tare::cli::cost
