// What is recorded: a command, running processes, a cgroup or everything.
#pragma once

#include <tare/sample.h>

#include <string>
#include <vector>

#include "support/command_line.h"
#include "support/times.h"

namespace tare::cli::sampling {

struct Target {
  // With -p, -a or -G, the command only sets how long the recording lasts.
  std::vector<std::string> command;
  std::vector<int64_t> pids;
  bool all = false;
  std::optional<std::string> cgroup;
  std::optional<Nanoseconds> duration;

  void declare(CommandLine &line);
  // After parsing. Refuses what does not go together, and finds the cgroup and the processes.
  void resolve();

  bool is_the_command() const { return pids.empty() && !all && !cgroup; }
  int64_t first_pid() const { return pids.empty() ? 0 : pids[0]; }
  // For the recording's heading.
  std::string description() const;
  // The options then point into this object. `child` is the command's process, or 0.
  void aim(tare_sampler_options &options, int64_t child) const;
};

}  // namespace tare::cli::sampling
