#include "stat/run.h"

#include <algorithm>

#include "stat/chaperone.h"
#include "support/watched_processes.h"

namespace tare::cli::totals {
namespace {

// Returns false if the deadline comes before an interruption and the end of the last process.
bool wait_for(std::optional<WatchedProcesses> &processes, Supervisor &supervisor,
              Deadline deadline) {
  for (;;) {
    if (supervisor.interruption() || (processes && processes->have_all_ended())) return true;
    if (deadline && Clock::now() >= *deadline) {
      supervisor.sleep(deadline);  // for signals, should every deadline be missed
      return supervisor.interruption() != 0;
    }
    if (!processes) {
      supervisor.sleep(deadline);
    } else if (processes->descriptor() >= 0) {
      supervisor.sleep(deadline, {processes->descriptor()});
    } else {
      const Clock::time_point next_look = Clock::now() + std::chrono::milliseconds(20);
      supervisor.sleep(std::min(deadline.value_or(next_look), next_look));
    }
  }
}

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
  std::optional<WatchedProcesses> processes;
  if (!request.pids.empty()) processes.emplace(request.pids);

  const Clock::time_point start = Clock::now();
  counters.start();
  if (child) child->release();
  for (Clock::time_point from = start;;) {
    const Deadline tick = next_tick(start, request.interval_ms);
    const std::optional<ChildEnd> end = child ? child->wait(tick) : std::nullopt;
    const bool is_last = child ? end.has_value() : wait_for(processes, supervisor, tick);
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
