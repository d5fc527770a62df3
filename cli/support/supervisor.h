#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <utility>
#include <vector>

#include "support/descriptor.h"

namespace tare::cli {

using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;

// Readies this process to watch others. While it lives, SIGINT, SIGQUIT, SIGTERM and SIGHUP are
// noted instead of ending the process, so that results can still be written, and the limit on
// descriptors is as high as it may be. Make it before starting any thread.
class Supervisor {
 public:
  // `request` is a signal by which the user asks something of tare itself. It is never passed on.
  explicit Supervisor(int request = 0);
  Supervisor(const Supervisor &) = delete;
  Supervisor &operator=(const Supervisor &) = delete;
  ~Supervisor();

  // Sleeps until a signal comes, a child ends, one of `readable` is ready or the deadline passes.
  // Returns false in the last two cases. A signal that `child` has not had is passed on to it.
  bool sleep(Deadline deadline, const std::vector<int> &readable = {}, pid_t child = 0);

  // The first of those signals that sleep() has seen, or 0.
  int interruption() const { return interruption_; }

  // Whether sleep() has seen that signal since the last call.
  bool take_request() { return std::exchange(is_requested_, false); }

  // Undoes the constructor's changes, so that a program starts as it would have without tare.
  void restore() const;

 private:
  void take_signals(pid_t child);

  Descriptor signals_;
  sigset_t mask_before_{};
  struct sigaction child_action_before_ {};
  rlimit descriptors_before_{};
  int request_, interruption_ = 0;
  bool is_requested_ = false;
};

}  // namespace tare::cli
