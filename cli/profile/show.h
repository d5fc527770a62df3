// `tare report` for a recording.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/command_line.h"

namespace tare::cli::profile {

constexpr const char *default_recording = "tare.rec";

struct ShowOptions {
  bool json = false;
  std::optional<int64_t> limit;  // rows in a table; 0 for all
  std::string by;                // "thread", "process", "rank" or empty
  bool requests = false;
  int64_t slowest = 0;
  std::optional<std::string> kind;
  std::optional<std::string> perf_data, folded, perfetto, pprof;
  bool force = false;
};

// Declares the options that only recordings have, which own_options() lists. The caller sets
// `json`, `limit` and `by`.
void declare_options(CommandLine &line, ShowOptions &options);
std::vector<std::string> own_options();

void show(const std::vector<std::string> &paths, const ShowOptions &options);

// Whether the file is a recording. One that is missing, empty or damaged counts if it is named like
// a recording.
bool is_meant_as_recording(const std::string &path);

// The rows of a table, for what --limit gave: 0 is all.
size_t row_limit(std::optional<int64_t> limit, bool json);

// Runs `work` on a recording. If memory runs short, throws an Error that says what to do.
void within_memory(const std::string &path, const std::function<void()> &work);

}  // namespace tare::cli::profile
