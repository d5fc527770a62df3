// `tare report` for a recording.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/command_line.h"

namespace tare::cli::profile {

constexpr const char *default_recording = "tare.rec";

struct Wishes {
  bool json = false;
  std::optional<int64_t> limit;  // rows in a table; 0 for all
  bool requests = false;
  int64_t slowest = 0;
  std::optional<std::string> kind;
  std::optional<std::string> perf_data, folded, perfetto;
  bool force = false;
};

// Declares own_options(), which leaves `json` and `limit` to the caller.
void declare_wishes(CommandLine &line, Wishes &wishes);
std::vector<std::string> own_options();

void show(const std::string &path, const Wishes &wishes);

}  // namespace tare::cli::profile
