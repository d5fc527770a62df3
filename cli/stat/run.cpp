#include "stat/run.h"

#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>

#include "stat/chaperone.h"

namespace tare::cli::totals {
namespace {

// Processes that are not tare's children, and so cannot be waited for.
class Strangers {
 public:
  explicit Strangers(const std::vector<int> &pids) : none_given_(pids.empty()) {
    for (const int pid : pids) {
      alive_.push_back({pid, Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)))});
    }
  }

  // Returns false if the deadline comes before an interruption and the end of the last of them.
  bool wait(Supervisor &supervisor, Deadline deadline) {
    for (;;) {
      while (!alive_.empty() && has_ended(alive_.back())) alive_.pop_back();
      if (supervisor.interruption() || (alive_.empty() && !none_given_)) return true;
      if (deadline && Clock::now() >= *deadline) {
        supervisor.sleep(deadline);  // for signals, should every deadline be missed
        return supervisor.interruption() != 0;
      }
      if (alive_.empty()) {
        supervisor.sleep(deadline);
      } else if (alive_.back().handle) {
        supervisor.sleep(deadline, {alive_.back().handle.get()});
      } else {
        const Clock::time_point next_look = Clock::now() + std::chrono::milliseconds(20);
        supervisor.sleep(std::min(deadline.value_or(next_look), next_look));
      }
    }
  }

 private:
  struct Process {
    int pid;
    Descriptor handle;  // there is none before Linux 5.3
  };

  static bool has_ended(const Process &process) {
    if (!process.handle) return kill(process.pid, 0) < 0 && errno == ESRCH;
    pollfd watched{process.handle.get(), POLLIN, 0};
    return poll(&watched, 1, 0) > 0;
  }

  bool none_given_;
  std::vector<Process> alive_;
};

double seconds_between(Clock::time_point from, Clock::time_point to) {
  return std::chrono::duration<double>(to - from).count();
}

// Intervals end on multiples of their length, so that lateness does not add up.
Deadline next_tick(Clock::time_point start, int64_t interval_ms) {
  if (!interval_ms) return std::nullopt;
  const std::chrono::milliseconds interval(interval_ms);
  return start + ((Clock::now() - start) / interval + 1) * interval;
}

}  // namespace

Span run_pass(const Request &request, const Plan &plan, const Pass &pass, Supervisor &supervisor,
              const std::function<void(const Span &)> &on_interval) {
  std::optional<Chaperone> chaperone;
  if (request.counts_command()) chaperone.emplace();
  std::optional<Child> child;
  if (!request.command.empty()) child.emplace(supervisor, request.command);
  Counters counters(pass, plan.options,
                    request.counts_command() ? std::vector{child->pid()} : request.pids);
  if (!request.counts_command()) counters.require_some_event();
  Strangers strangers(request.pids);

  const Clock::time_point start = Clock::now();
  counters.start();
  if (child) child->release();
  for (Clock::time_point from = start;;) {
    const Deadline tick = next_tick(start, request.interval_ms);
    const std::optional<ChildEnd> end = child ? child->wait(tick) : std::nullopt;
    const bool is_last = child ? end.has_value() : strangers.wait(supervisor, tick);
    const Clock::time_point to = Clock::now();
    Span span{is_last ? counters.stop(request.per_core_type) : counters.lap(),
              seconds_between(from, to), seconds_between(start, to), end};
    if (chaperone) chaperone->mark_if_escaped(span.readings, pass, plan);
    if (is_last) return span;
    on_interval(span);
    from = to;
  }
}

}  // namespace tare::cli::totals
