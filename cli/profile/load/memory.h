// Notices that memory runs short before the kernel does, which would kill without a word.
#pragma once

#include <cstdint>

namespace tare::cli::profile {

class MemoryWatch {
 public:
  MemoryWatch();

  // Throws std::bad_alloc once this process has taken half of what was free at the start.
  void check() const;

 private:
  uint64_t most_bytes_;
};

}  // namespace tare::cli::profile
