#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/command_line.h"

namespace tare::cli::totals {

enum class Format : uint8_t { text, separated, json };

// What gets rows of its own.
enum class Breakdown : uint8_t { none, cpu, core, socket, thread };

// One -G.
struct CgroupList {
  std::string names;
  size_t event_lists_before;
};

// What the command line asks for.
struct Request {
  // What to count.
  std::vector<std::string> event_lists;
  std::vector<std::string> metric_groups;
  int detail = 0;
  bool no_default_events = false;
  bool all_user = false, all_kernel = false;

  // Whose work.
  std::vector<std::string> command;
  std::vector<int> tasks;  // of -p or -t
  bool tasks_are_threads = false;
  bool no_inherit = false;
  bool whole_cpus = false;
  std::optional<std::string> cpus;  // all of them if absent
  std::vector<CgroupList> cgroup_lists;

  // When.
  int64_t repeats = 1;
  bool exact = false;
  int64_t delay_ms = 0;  // -1 waits for --control
  int64_t timeout_ms = 0;
  int64_t interval_ms = 0;
  int64_t interval_count = 0;
  std::optional<std::string> control;
  std::string before_each_run, after_each_run;

  // How to write it.
  Breakdown breakdown = Breakdown::none;
  bool per_core_type = false;
  Format format = Format::text;
  std::string separator;
  bool groups_digits = true;
  int verbosity = 0;
  std::optional<std::string> output;
  int64_t log_fd = 0;  // as in perf, 0 is none
  bool append = false;

  // Otherwise the command, if there is one, only sets how long the counting lasts.
  bool counts_command() const { return !whole_cpus && tasks.empty(); }
  bool adds_up_cpus() const {
    return breakdown == Breakdown::core || breakdown == Breakdown::socket;
  }
  bool is_by_cpus() const { return breakdown == Breakdown::cpu || adds_up_cpus(); }
};

Request parse_request(CommandLine &line);

}  // namespace tare::cli::totals
