#include "support/watched_processes.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace tare::cli {

void WatchedProcesses::add(pid_t pid) {
  constexpr long pidfd_open_call = 434;  // on every architecture; RHEL 8's headers lack it
  living_.push_back({pid, Descriptor(static_cast<int>(syscall(pidfd_open_call, pid, 0)))});
}

// All must end, so it is enough to watch one at a time.
bool WatchedProcesses::have_all_ended() {
  while (!living_.empty() && has_ended(living_.back())) living_.pop_back();
  return living_.empty();
}

// A process answers signals until its parent collects it, but a pidfd tells at once.
bool WatchedProcesses::has_ended(const Process &process) {
  pollfd watched{process.pidfd.get(), POLLIN, 0};
  return process.pidfd ? poll(&watched, 1, 0) > 0 : kill(process.pid, 0) < 0 && errno == ESRCH;
}

}  // namespace tare::cli
