// Bounds what elfutils may spend on a damaged file.
#pragma once

#include <sys/resource.h>

namespace tare::cli::unwinding {

// A few bytes of CFI can make libdw allocate and fill gigabytes. While an Allowance lives, such an
// allocation fails instead, as the recorder's own limit on memory is a little above what it uses.
class Allowance {
 public:
  Allowance();
  Allowance(const Allowance &) = delete;
  Allowance &operator=(const Allowance &) = delete;
  ~Allowance();

 private:
  rlimit before_{};
};

}  // namespace tare::cli::unwinding
