#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "doctor/validation/loops.h"

namespace tare::cli::validation {

// Memory for a loop to walk over. It is mapped at its first use, as a CPU's presets may not need
// it.
class Arena {
 public:
  enum class Pages : uint8_t {
    huge,        // if Linux will, so that page walks add few cache misses
    small,       // for the TLB to miss
    small_alike  // all are Linux's one page of zeros, so they miss the TLB and not the caches
  };

  // With `code`, each slot holds that and can be called. Without, each holds zeros.
  Arena(size_t slots, size_t stride, Pages pages, std::string_view code = {});
  Arena(const Arena &) = delete;
  Arena &operator=(const Arena &) = delete;
  ~Arena();

  // Null if the memory cannot be had.
  Walk *walk();

 private:
  bool map();

  Walk walk_;
  Pages pages_;
  std::string_view code_;
  void *mapping_ = nullptr;
  size_t mapped_bytes_ = 0;
  bool was_tried_ = false, is_ready_ = false;
};

}  // namespace tare::cli::validation
