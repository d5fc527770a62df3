#pragma once

#include <cstdint>

#include "support/supervisor.h"

namespace tare::cli::totals {

// Shows on a terminal which of several runs is under way.
class Progress {
 public:
  explicit Progress(int64_t runs);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  void show(int64_t runs_done) const;

 private:
  int64_t runs_;
  bool is_shown_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace tare::cli::totals
