#include "record/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <fstream>
#include <utility>

#include "record/cgroup.h"
#include "support/counter_set.h"
#include "support/files.h"
#include "support/text.h"

namespace tare::cli::sampling {
namespace {

// pidof and pgrep put spaces and newlines between them.
void add_pids(std::string text, std::vector<int64_t> &pids) {
  const size_t before = pids.size();
  std::replace_if(
      text.begin(), text.end(), [](unsigned char letter) { return std::isspace(letter); }, ',');
  for (const std::string_view word : split(text, ',')) {
    if (!word.empty()) pids.push_back(parse_integer("--pid", std::string(word), {1, INT_MAX}));
  }
  if (pids.size() == before) throw UsageError("--pid needs a process id, and was given none.");
}

// A thread's id stands for its process, which may outlive it.
int64_t process_of(int64_t thread) {
  std::ifstream status(fmt::format("/proc/{}/status", thread));
  for (std::string line; std::getline(status, line);) {
    if (line.rfind("Tgid:", 0) == 0) return std::stol(line.substr(line.find(':') + 1));
  }
  return thread;
}

// The sampler would refuse these two as well, but only after the seconds of a calibration.
void require_process(int64_t pid) {
  if (kill(static_cast<pid_t>(pid), 0) < 0 && errno == ESRCH)
    throw Error(fmt::format("there is no process {}. It may have ended.", pid));
}

void try_to_open(const Target &target) {
  tare_sampler_options options{};
  options.size = sizeof options;
  options.event = "cpu-clock";
  options.period = 1'000'000;
  target.aim(options, 0);
  tare_sampler *sampler = nullptr;
  check(tare_sampler_open(&sampler, &options));
  tare_sampler_close(sampler);
}

std::string command_of(int64_t pid) {
  std::string text = first_line_of(fmt::format("/proc/{}/cmdline", pid));
  std::replace(text.begin(), text.end(), '\0', ' ');
  return std::string(trim(text));
}

}  // namespace

void Target::declare(CommandLine &line) {
  line.option(
      "-p,--pid", "PID[,PID...]", [this](const std::string &text) { add_pids(text, pids); },
      "Record these running processes and their children. Stop when they have all ended, when "
      "COMMAND ends, or at Ctrl-C.");
  line.flag("-a,--all", all, "Record every process, until COMMAND ends or Ctrl-C.");
  line.option(
      "-G,--cgroup", "CGROUP",
      [this](const std::string &text) {
        if (cgroup) throw UsageError("-G takes one cgroup. Give one that holds the others.");
        cgroup = text;
      },
      "Record the processes in or below a cgroup. Give its path as in /proc/PID/cgroup, or its "
      "directory.");
  line.option(
      "--duration", "TIME",
      [this](const std::string &text) {
        duration = parse_time(text, "s");
        if (duration) return;
        throw UsageError(fmt::format(
            "--duration takes seconds, or a time such as 10min, up to a year, not \"{:.40}\".",
            text));
      },
      "With -p, -a or -G, stop after this many seconds, or a time such as 10min.");
  line.trailing_command(command, Need::optional, "The program to run, and its arguments.");
}

void Target::resolve() {
  if (command.empty() && is_the_command()) {
    throw UsageError(
        "there is nothing to record. Give a command after --, or -p PID, -G CGROUP or -a.");
  }
  if (duration && !command.empty()) {
    throw UsageError(
        "--duration is for -p, -a or -G alone. With a command, recording lasts until it ends.");
  }
  if (!pids.empty() && (all || cgroup))
    throw UsageError("-p, -a and -G each say which processes to record. Give only one.");
  if (cgroup) cgroup = find_cgroup(*cgroup);
  if (all || cgroup) try_to_open(*this);
  for (const int64_t given : std::exchange(pids, {})) {
    require_process(given);
    const int64_t pid = process_of(given);
    if (std::find(pids.begin(), pids.end(), pid) == pids.end()) pids.push_back(pid);
  }
}

std::string Target::description() const {
  if (cgroup) return "the processes of " + *cgroup;
  if (all) return "all processes";
  if (pids.empty()) return std::string(trim(join(command, " ")));
  std::vector<std::string> commands(pids.size());
  std::transform(pids.begin(), pids.end(), commands.begin(), command_of);
  return join(commands, "; ");
}

void Target::aim(tare_sampler_options &options, int64_t child) const {
  if (is_the_command()) {
    options.pid = child;
    options.flags |= TARE_SAMPLE_ON_EXEC;
  } else if (pids.empty()) {
    options.flags |= TARE_SAMPLE_ALL;
    options.cgroup = cgroup ? cgroup->c_str() : nullptr;
  } else {
    options.pid = pids[0];
    options.more_pids = pids.data() + 1;
    options.more_pid_count = pids.size() - 1;
  }
}

}  // namespace tare::cli::sampling
