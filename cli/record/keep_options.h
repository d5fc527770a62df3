// The options that say how much of a long recording to keep, and when to write it.
#pragma once

#include <cstdint>
#include <string>

#include "support/command_line.h"
#include "support/times.h"

namespace tare::cli::sampling {

struct KeepOptions {
  Nanoseconds time{0};  // 0 for as long as the bytes allow
  uint64_t bytes = 0;
  Nanoseconds trigger{0};
  int64_t most_triggered_files = 10;

  void declare(CommandLine &line);
  // After parsing. Refuses what does not go together, and fills in the limit in bytes.
  void resolve(const CommandLine &line);

  bool is_wanted() const { return bytes > 0; }
};

}  // namespace tare::cli::sampling
