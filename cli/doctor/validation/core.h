// The core on which kernels run.
#pragma once

#include <sched.h>

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace tare::cli::validation {

// In bytes. A size is 0 if Linux does not give it.
struct Caches {
  size_t line = 64;
  size_t l1_data = 0, l1_code = 0, l2 = 0, l3 = 0;
};

Caches caches_of(int cpu);

// Pins this thread to one of the CPUs that it may use. The destructor restores its affinity.
class CpuPinner {
 public:
  CpuPinner();
  CpuPinner(const CpuPinner &) = delete;
  CpuPinner &operator=(const CpuPinner &) = delete;
  ~CpuPinner();

  // Stays on one of a list such as "0-3,8", or on any if that is empty, and returns which.
  std::optional<int> stay_on_one_of(std::string_view cpus) const;

 private:
  using Mask = std::array<cpu_set_t, 8>;  // for Linux's most, 8,192 CPUs

  bool stay_on(int cpu) const;

  Mask allowed_ = {};
};

}  // namespace tare::cli::validation
