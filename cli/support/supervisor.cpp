#include "support/supervisor.h"

#include <poll.h>
#include <sys/signalfd.h>

#include <algorithm>

#include "support/errors.h"

namespace tare::cli {
namespace {

sigset_t supervised_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGCHLD}) sigaddset(&signals, number);
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // as it is under nohup
  return signals;
}

// A terminal sends the signals of its keys to the whole foreground group.
bool came_from_keyboard(const signalfd_siginfo &signal) {
  return signal.ssi_code == SI_KERNEL && signal.ssi_signo != SIGHUP;
}

timespec time_until(Clock::time_point deadline) {
  const int64_t ns =
      std::max<int64_t>(std::chrono::nanoseconds(deadline - Clock::now()).count(), 0);
  return {ns / 1'000'000'000, ns % 1'000'000'000};
}

}  // namespace

Supervisor::Supervisor(int request) : request_(request) {
  sigset_t signals = supervised_signals();
  if (request) sigaddset(&signals, request);
  signals_ = Descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw os_error("cannot watch for signals");
  sigprocmask(SIG_BLOCK, &signals, &mask_before_);

  // Where SIGCHLD is ignored, the kernel throws a child's status away.
  struct sigaction by_default {};
  by_default.sa_handler = SIG_DFL;
  sigaction(SIGCHLD, &by_default, &child_action_before_);

  // Each event takes a descriptor for each thread or CPU.
  getrlimit(RLIMIT_NOFILE, &descriptors_before_);
  const rlimit highest{descriptors_before_.rlim_max, descriptors_before_.rlim_max};
  setrlimit(RLIMIT_NOFILE, &highest);
}

Supervisor::~Supervisor() {
  take_signals(0);
  if (request_) signal(request_, SIG_IGN);  // one that comes too late must not end tare
  restore();
}

void Supervisor::restore() const {
  setrlimit(RLIMIT_NOFILE, &descriptors_before_);
  sigaction(SIGCHLD, &child_action_before_, nullptr);
  // Ignoring a signal discards it. A child that is held has tare's name, and may have been sent it.
  if (request_) signal(request_, signal(request_, SIG_IGN));
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
}

bool Supervisor::sleep(Deadline deadline, const std::vector<int> &readable, pid_t child) {
  std::vector<pollfd> watched = {{signals_.get(), POLLIN, 0}};
  for (const int fd : readable) watched.push_back({fd, POLLIN, 0});
  const timespec timeout = deadline ? time_until(*deadline) : timespec{};
  const int ready = ppoll(watched.data(), watched.size(), deadline ? &timeout : nullptr, nullptr);
  if (ready < 0 && errno != EINTR) throw os_error("cannot wait");
  if (watched[0].revents) take_signals(child);
  return ready < 0 || watched[0].revents;
}

void Supervisor::take_signals(pid_t child) {
  signalfd_siginfo signal{};
  while (read(signals_.get(), &signal, sizeof signal) == sizeof signal) {
    const auto number = static_cast<int>(signal.ssi_signo);
    is_requested_ |= number == request_;
    if (number == SIGCHLD || number == request_) continue;
    if (!interruption_) interruption_ = number;
    if (child > 0 && !came_from_keyboard(signal)) kill(child, number);
  }
}

}  // namespace tare::cli
