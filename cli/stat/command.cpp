#include <fmt/core.h>

#include <cstring>

#include "stat/plan.h"
#include "stat/progress.h"
#include "stat/request.h"
#include "stat/run.h"
#include "stat/tally.h"
#include "stat/writer.h"

namespace tare::cli {
namespace totals {
namespace {

class Measurement {
 public:
  explicit Measurement(const Request &request)
      : request_(request),
        plan_(make_plan(request)),
        writer_(request),
        runs_(request.repeats * static_cast<int64_t>(plan_.passes.size())) {}

  // Returns the exit status.
  int perform() {
    if (request_.interval_ms) {
      follow_intervals();
    } else {
      writer_.write(average_runs());
    }
    note_circumstances();
    const bool is_written = writer_.finish();
    if (first_failure_) return first_failure_->status;
    if (runs_kept_ < runs_) return exit_by_signal + supervisor_.interruption();
    return is_written ? 0 : exit_failure;
  }

 private:
  void follow_intervals() {
    const Pass &pass = plan_.passes[0];
    const auto write_interval = [&](const Span &span) {
      Tally tally(plan_);
      tally.add(pass, span);
      Report report = tally.report();
      report.ends_at = span.ends_at;
      writer_.write(report);
    };
    const Span last = run_pass(request_, plan_, pass, supervisor_, write_interval);
    write_interval(last);
    keep_run(last);
  }

  Report average_runs() {
    Tally tally(plan_);
    const Progress progress(runs_);
    const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    while (runs_kept_ < runs_ && !supervisor_.interruption()) {
      // Or each run after the first would find a redirected file at its end.
      if (runs_kept_ > 0 && input_start >= 0) lseek(STDIN_FILENO, input_start, SEEK_SET);
      progress.show(runs_kept_);
      const Pass &pass = plan_.passes[static_cast<size_t>(runs_kept_) % plan_.passes.size()];
      const Span span = run_pass(request_, plan_, pass, supervisor_, {});
      supervisor_.sleep(Clock::now());  // to see a Ctrl-C that came with the command's end
      // A run that was cut short would spoil the mean of whole ones.
      if (supervisor_.interruption() && runs_kept_ > 0) break;
      tally.add(pass, span);
      keep_run(span);
    }
    return tally.report();
  }

  void keep_run(const Span &span) {
    runs_kept_++;
    if (!span.end || span.end->status == 0) return;
    if (failures_++ == 0) first_failure_ = span.end;
  }

  void note_circumstances() {
    if (plan_.left_out_kernel) {
      writer_.note(
          ":u marks counts of user mode alone. `tare doctor` shows how to add the kernel.");
    }
    if (plan_.passes.size() > 1) {
      writer_.note(fmt::format("The events were counted in {} groups, each in runs of its own.",
                               plan_.passes.size()));
    }
    if (runs_kept_ < runs_) {
      writer_.note(
          fmt::format("Interrupted: the counts are of {} of the {} runs.", runs_kept_, runs_));
    }
    if (first_failure_ && runs_ > 1) {
      writer_.note(fmt::format("The command failed in {} of the runs, first with status {}.",
                               failures_, first_failure_->status));
    } else if (first_failure_ && first_failure_->signal) {
      writer_.note(
          fmt::format("A signal ended the command: {}.", strsignal(first_failure_->signal)));
    }
  }

  const Request &request_;
  Supervisor supervisor_;
  const Plan plan_;
  Writer writer_;
  const int64_t runs_;
  int64_t runs_kept_ = 0;
  int64_t failures_ = 0;
  std::optional<ChildEnd> first_failure_;
};

}  // namespace
}  // namespace totals

int stat_command(CommandLine &line) {
  const totals::Request request = totals::parse_request(line);
  return totals::Measurement(request).perform();
}

}  // namespace tare::cli
