// A child process that measures on request.
//
// Each thing that is measured has one. So it has the counters to itself during its turn, regions
// can be configured anew for it, and a foreign library that crashes takes only its own rows along.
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

// Lives in the child.
class Probe {
 public:
  Probe() = default;
  Probe(const Probe &) = delete;
  Probe &operator=(const Probe &) = delete;
  virtual ~Probe() = default;
  virtual Numbers measure(Order order) = 0;
};

using MakeProbe = std::function<std::unique_ptr<Probe>()>;

class Worker {
 public:
  explicit Worker(const MakeProbe &make);
  Worker(const Worker &) = delete;
  Worker &operator=(const Worker &) = delete;
  ~Worker();

  // Throws what the probe or its making threw, or how the child died.
  Numbers ask(Order order);

 private:
  [[noreturn]] void report_death();

  Descriptor channel_;
  pid_t pid_ = -1;
};

}  // namespace tare::cli::cost
