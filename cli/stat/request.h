#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/command_line.h"

namespace tare::cli::totals {

enum class Format : uint8_t { text, separated, json };

// What the command line asks for.
struct Request {
  std::vector<std::string> command;
  std::vector<std::string> event_lists;
  std::vector<std::string> metric_groups;
  std::vector<int> pids;
  bool whole_cpus = false;
  std::optional<std::string> cpus;  // all of them if absent
  int64_t repeats = 1;
  int64_t interval_ms = 0;
  bool exact = false;
  bool per_core_type = false;
  Format format = Format::text;
  std::string separator;
  std::optional<std::string> output;
  bool append = false;

  // Otherwise the command, if there is one, only sets how long the counting lasts.
  bool counts_command() const { return !whole_cpus && pids.empty(); }
};

Request parse_request(CommandLine &line);

}  // namespace tare::cli::totals
