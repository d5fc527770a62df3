// Tells when processes have ended that are not tare's children, and so cannot be waited for.
#pragma once

#include <sys/types.h>

#include <vector>

#include "support/descriptor.h"

namespace tare::cli {

class WatchedProcesses {
 public:
  template <typename Id>
  explicit WatchedProcesses(const std::vector<Id> &pids) {
    for (const Id pid : pids) add(static_cast<pid_t>(pid));
  }

  bool have_all_ended();

  // Becomes readable when have_all_ended() is worth asking again. It is -1 once they have, and
  // before Linux 5.3, where the caller must ask from time to time.
  int descriptor() const { return living_.empty() ? -1 : living_.back().pidfd.get(); }

 private:
  struct Process {
    pid_t pid;
    Descriptor pidfd;
  };

  void add(pid_t pid);
  static bool has_ended(const Process &process);

  std::vector<Process> living_;
};

}  // namespace tare::cli
