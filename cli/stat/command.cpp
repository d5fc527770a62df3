#include <fmt/format.h>

#include <cstring>

#include "stat/averages.h"
#include "stat/plan.h"
#include "stat/request.h"
#include "stat/run.h"
#include "stat/writer.h"
#include "support/output.h"
#include "support/progress.h"

namespace tare::cli {
namespace totals {
namespace {

class Measurement {
 public:
  explicit Measurement(const Request &request)
      : request_(request),
        control_(request.control),
        plan_(make_plan(request)),
        writer_(request, plan_),
        runs_(request.repeats * static_cast<int64_t>(plan_.passes.size())) {}

  // Returns the exit status.
  int perform() {
    if (request_.interval_ms) {
      follow_intervals();
    } else {
      average_runs();
    }
    note_circumstances();
    const bool is_written = writer_.finish();
    if (first_failure_) return first_failure_->status;
    if (failed_script_) return failed_script_;
    if (runs_kept_ < runs_) return exit_by_signal + supervisor_.interruption();
    return is_written ? 0 : exit_failure;
  }

 private:
  void follow_intervals() {
    const auto write_interval = [this](const IntervalCounts &counts) {
      writer_.trace(counts.readings);
      Averages averages(request_, plan_);
      averages.add(counts);
      Report report = averages.report();
      report.ends_at = counts.ends_at;
      writer_.write(report);
    };
    if (!run_script("--pre", request_.before_each_run)) return;
    keep_run(run_pass(request_, plan_, plan_.passes[0], supervisor_, control_, write_interval));
    run_script("--post", request_.after_each_run);
  }

  void average_runs() {
    Averages averages(request_, plan_);
    add_runs(averages);
    if (runs_kept_ > 0 || !failed_script_) writer_.write(averages.report());
  }

  void add_runs(Averages &averages) {
    const RepeatProgress progress(runs_);
    const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    while (runs_kept_ < runs_ && !supervisor_.interruption() && !failed_script_) {
      progress.show(runs_kept_);
      if (!run_script("--pre", request_.before_each_run)) break;
      // Or each run after the first would find a redirected file at its end.
      if (runs_kept_ > 0 && input_start >= 0) lseek(STDIN_FILENO, input_start, SEEK_SET);
      const Pass &pass = plan_.passes[static_cast<size_t>(runs_kept_) % plan_.passes.size()];
      run_pass(request_, plan_, pass, supervisor_, control_, [&](const IntervalCounts &counts) {
        supervisor_.sleep(Clock::now());  // to see a Ctrl-C that came with the command's end
        // A run that was cut short would distort the mean.
        if (supervisor_.interruption() && runs_kept_ > 0) return;
        writer_.trace(counts.readings);
        averages.add(counts);
        keep_run(counts.end);
      });
      run_script("--post", request_.after_each_run);
    }
  }

  // Returns whether it succeeded. If not, no further run is made.
  bool run_script(const char *option, const std::string &script) {
    if (script.empty()) return true;
    Child shell(supervisor_, {"/bin/sh", "-c", script});
    shell.release();
    failed_script_ = shell.wait().status;
    if (failed_script_)
      warn(fmt::format("the script of {} failed with status {}.", option, failed_script_));
    return !failed_script_;
  }

  void keep_run(const std::optional<ChildEnd> &end) {
    runs_kept_++;
    if (!end || end->status == 0) return;
    if (failures_++ == 0) first_failure_ = end;
  }

  void note_circumstances() {
    if (failed_script_ && runs_kept_ == 0) return;
    for (const std::string &note : plan_.notes) writer_.note(note);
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
  Control control_;  // first, before tare has descriptors that its numbers could name by mistake
  Supervisor supervisor_;
  const Plan plan_;
  Writer writer_;
  const int64_t runs_;
  int64_t runs_kept_ = 0;
  int64_t failures_ = 0;
  int failed_script_ = 0;  // the status of --pre or --post
  std::optional<ChildEnd> first_failure_;
};

}  // namespace
}  // namespace totals

int stat_command(CommandLine &line) {
  const totals::Request request = totals::parse_request(line);
  return totals::Measurement(request).perform();
}

}  // namespace tare::cli
