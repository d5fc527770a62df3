// A child process that runs one benchmark on request.
//
// Each benchmark has its own process, for three reasons. It has the counters to itself during its
// turn. Regions can be configured anew for it. And if another library crashes, only that library's
// rows are lost.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "support/descriptor.h"

namespace tare::cli::cost {

using Numbers = std::vector<uint64_t>;

struct Order {
  size_t count;
  size_t batch = 1;
  size_t variant = 0;
};

// The code that is timed. It runs in the worker's process.
class Benchmark {
 public:
  Benchmark() = default;
  Benchmark(const Benchmark &) = delete;
  Benchmark &operator=(const Benchmark &) = delete;
  virtual ~Benchmark() = default;
  virtual Numbers measure(Order order) = 0;
};

using MakeBenchmark = std::function<std::unique_ptr<Benchmark>()>;

class Worker {
 public:
  explicit Worker(const MakeBenchmark &make);
  Worker(const Worker &) = delete;
  Worker &operator=(const Worker &) = delete;
  ~Worker();

  // Throws what the benchmark or its constructor threw, or how the child died.
  Numbers ask(Order order);

 private:
  [[noreturn]] void report_death();

  Descriptor channel_;
  pid_t pid_ = -1;
};

}  // namespace tare::cli::cost
