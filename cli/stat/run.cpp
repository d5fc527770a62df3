#include "stat/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "support/output.h"
#include "support/privileged_child_check.h"
#include "support/text.h"
#include "support/watched_processes.h"

namespace tare::cli::totals {
namespace {

using std::chrono::milliseconds;

double seconds_between(Clock::time_point from, Clock::time_point to) {
  return std::chrono::duration<double>(to - from).count();
}

Deadline earlier_of(Deadline a, Deadline b) {
  return a && b ? std::min(*a, *b) : a ? a : b;
}

bool has_passed(Deadline deadline) {
  return deadline && Clock::now() >= *deadline;
}

class Run {
 public:
  Run(const Request &request, const Plan &plan, const Pass &pass, Supervisor &supervisor,
      Control &control, const std::function<void(const IntervalCounts &)> &on_interval)
      : request_(request),
        plan_(plan),
        supervisor_(supervisor),
        control_(control),
        on_interval_(on_interval) {
    if (request.counts_command() && !request.no_inherit && !pass.empty())
      privileged_check_.emplace();
    if (!request.command.empty()) child_.emplace(supervisor, request.command);
    counters_.emplace(plan, pass, request.breakdown == Breakdown::thread,
                      child_ && request.counts_command() ? child_->pid() : 0);
    if (!request.counts_command()) counters_->require_some_event();
    if (!request.tasks.empty()) tasks_.emplace(request.tasks);
  }

  std::optional<ChildEnd> perform() {
    begin();
    while (!wait(earlier_of(delay_end_, earlier_of(interval_end_, timeout_)))) {
      for (const std::string &command : control_.take_commands()) obey(command);
      if (has_passed(delay_end_)) end_delay();
      if (has_passed(timeout_)) {
        if (!child_) break;
        timeout_.reset();
        child_->terminate();
        was_terminated_ = true;
      }
      if (has_passed(interval_end_) && !end_interval()) return outlast_command();
    }
    if (was_terminated_ && end_->signal == SIGTERM) end_->status = end_->signal = 0;
    report(true);
    return end_;
  }

 private:
  void begin() {
    start_ = interval_start_ = Clock::now();
    if (request_.delay_ms) {
      write_error("Events disabled\n");
    } else {
      counters_->switch_on();
    }
    if (child_) child_->release();
    if (request_.delay_ms > 0) {
      delay_end_ = Clock::now() + milliseconds(request_.delay_ms);
    } else {
      set_deadlines();
    }
  }

  // As in perf, the elapsed time, the intervals and the timeout all begin here.
  void end_delay() {
    delay_end_.reset();
    start_ = interval_start_ = Clock::now();
    switch_to(true);
    set_deadlines();
  }

  // Intervals end on multiples of their length, so that lateness does not add up.
  void set_deadlines() {
    if (request_.timeout_ms) timeout_ = start_ + milliseconds(request_.timeout_ms);
    if (!request_.interval_ms) return;
    const milliseconds interval(request_.interval_ms);
    interval_end_ = start_ + ((Clock::now() - start_) / interval + 1) * interval;
  }

  // Returns whether more intervals are wanted.
  bool end_interval() {
    report(false);
    set_deadlines();
    return ++intervals_ != request_.interval_count;
  }

  // The command runs on uncounted, and may still wait for answers.
  std::optional<ChildEnd> outlast_command() {
    counters_.reset();
    while (child_ && !wait(std::nullopt)) {
      for (size_t left = control_.take_commands().size(); left > 0; left--) control_.acknowledge();
    }
    return end_;
  }

  // Returns whether the run is over. It may return before the deadline without that.
  bool wait(Deadline deadline) {
    std::vector<int> readable = control_.descriptors();
    if (child_) return (end_ = child_->wait(deadline, readable)).has_value();
    if (is_over()) return true;
    if (tasks_ && tasks_->descriptor() >= 0) {
      readable.push_back(tasks_->descriptor());
    } else if (tasks_) {
      deadline = earlier_of(deadline, Clock::now() + milliseconds(20));
    }
    supervisor_.sleep(deadline, readable);
    return is_over();
  }

  bool is_over() { return supervisor_.interruption() || (tasks_ && tasks_->have_all_ended()); }

  // Scripts wait for perf's words.
  void switch_to(bool on) {
    if (on) {
      counters_->switch_on();
    } else {
      counters_->switch_off();
    }
    write_error(on ? "Events enabled\n" : "Events disabled\n");
  }

  void obey(const std::string &command) {
    const std::string verb = command.substr(0, command.find(' '));
    const bool switches = verb == "enable" || verb == "disable";
    if (switches && verb != command) {
      const std::string name(trim(command.substr(verb.size())));
      warn(fmt::format("--control switches all events or none, so \"{}\" is not counted.", name));
      unswitched_.insert(name);
    } else if (switches) {
      // As in perf, no interval is partly on and partly off.
      if (verb == "enable" && interval_end_) report(false);
      switch_to(verb == "enable");
      if (verb == "disable" && interval_end_) report(false);
    } else if (verb == "evlist") {
      for (const Event &event : plan_.events) write_error(terminal_safe(event.name) + '\n');
    } else if (verb != "ping" && verb != "stop") {  // perf stat only answers these two
      warn(fmt::format("--control has no command \"{}\". Send enable, disable or ping.", command));
      return;
    }
    control_.acknowledge();
  }

  void report(bool is_last) {
    const Clock::time_point now = Clock::now();
    IntervalCounts counts{is_last ? counters_->finish(request_.per_core_type) : counters_->lap(),
                          seconds_between(interval_start_, now), seconds_between(start_, now),
                          end_};
    interval_start_ = now;
    if (privileged_check_) discard_short_counts(counts.readings[0]);
    for (std::vector<Reading> &readings : counts.readings) {
      for (size_t i = 0; i < readings.size(); i++) {
        if (!readings[i].empty()) complete(plan_.events[i], readings[i]);
      }
    }
    on_interval_(counts);
  }

  void discard_short_counts(std::vector<Reading> &readings) const {
    const std::optional<std::string> cause = privileged_check_->why_counts_are_short();
    for (size_t event = 0; cause && event < readings.size(); event++) {
      if (!plan_.events[event].follows_tasks) continue;
      for (Count &count : readings[event]) {
        if (count.amount) count = not_counted(*cause, count.core_type);
      }
    }
  }

  // Adds what the library cannot know.
  void complete(const Event &event, Reading &reading) const {
    if (unswitched_.count(event.name)) {
      reading = {not_counted("--control was told to switch it alone, which tare cannot do")};
    }
    if (event.command_time == CommandTime::none) return;
    if (!end_ || !request_.counts_command() || request_.interval_ms || request_.delay_ms ||
        request_.control) {
      reading = {
          not_counted("it is known only for the whole of a command. Count task-clock, which "
                      "is the sum of both times")};
      return;
    }
    const bool is_user = event.command_time == CommandTime::user;
    const int64_t ns = std::llround(1e9 * (is_user ? end_->user_seconds : end_->system_seconds));
    const auto time = static_cast<uint64_t>(ns);
    reading = {Count{"", static_cast<Amount>(ns), true, time, 1, "", ns, time}};
  }

  const Request &request_;
  const Plan &plan_;
  Supervisor &supervisor_;
  Control &control_;
  const std::function<void(const IntervalCounts &)> &on_interval_;
  std::optional<PrivilegedChildCheck> privileged_check_;
  std::optional<Child> child_;
  std::optional<Counters> counters_;
  std::optional<WatchedProcesses> tasks_;
  Clock::time_point start_, interval_start_;
  Deadline delay_end_, interval_end_, timeout_;
  int64_t intervals_ = 0;
  bool was_terminated_ = false;
  std::set<std::string> unswitched_;
  std::optional<ChildEnd> end_;
};

}  // namespace

std::optional<ChildEnd> run_pass(const Request &request, const Plan &plan, const Pass &pass,
                                 Supervisor &supervisor, Control &control,
                                 const std::function<void(const IntervalCounts &)> &on_interval) {
  return Run(request, plan, pass, supervisor, control, on_interval).perform();
}

}  // namespace tare::cli::totals
