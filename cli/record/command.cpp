#include "record/destination.h"
#include "record/keeper.h"
#include "record/kept_names.h"
#include "record/request.h"
#include "record/summary.h"
#include "support/errors.h"
#include "support/output.h"

namespace tare::cli {
namespace sampling {
namespace {

// Only a budget cannot do without the costs.
std::optional<tare_costs> costs_if_possible(const tare_sampler_options &options) {
  try {
    return costs_for(options);
  } catch (const Error &) {
    if (options.budget > 0) throw;
    return std::nullopt;
  }
}

// One run of the command.
class Recorder {
 public:
  explicit Recorder(RecordRequest &request);
  int run();

 private:
  void open_output(int64_t pid);
  int record_all(Session &session);
  int record_latest(Session &session);
  int follow(Session &session);
  void summarise(const Session &session, const Written &file, const Keeper *keeper) const;

  RecordRequest &request_;
  const Target &target_;
  tare_sampler_options options_;
  Supervisor supervisor_{SIGUSR2};
  std::string path_;
  std::optional<Destination> destination_;
  std::optional<KeptFiles> kept_files_;
  std::optional<Child> child_;
};

tare_sampler_options options_of(RecordRequest &request) {
  tare_sampler_options options = request.choices.options();
  options.request_events = request.counted.empty() ? nullptr : request.counted.c_str();
  options.probes = request.probes.define(request.target.first_pid());
  return options;
}

Recorder::Recorder(RecordRequest &request)
    : request_(request), target_(request.target), options_(options_of(request)) {}

void Recorder::open_output(int64_t pid) {
  path_ = fill_in_path(request_.path_pattern, pid);
  if (request_.keeping.is_wanted()) {
    kept_files_.emplace(path_, request_.force);
  } else {
    destination_.emplace(path_, request_.force);
  }
}

int Recorder::run() {
  // A bad path is refused before the seconds of a calibration, if it can be known by then.
  const bool path_awaits_child =
      target_.is_the_command() && names_the_process(request_.path_pattern);
  if (!path_awaits_child) open_output(target_.pids.empty() ? getpid() : target_.first_pid());
  const std::optional<tare_costs> costs = costs_if_possible(options_);
  supervisor_.sleep(Clock::now());
  if (supervisor_.interruption()) return exit_by_signal + supervisor_.interruption();

  if (!target_.command.empty()) {
    const bool wants_marks = target_.is_the_command() && !request_.choices.no_marks;
    child_.emplace(supervisor_, target_.command,
                   wants_marks ? Session::environment() : Child::Environment());
    if (path_awaits_child) open_output(child_->pid());
  }
  // From here on a full disk or a closed pipe is an error to report. The child keeps its own ways.
  signal(SIGXFSZ, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  tare_sampler_options options = options_;
  options.costs = costs ? &*costs : nullptr;
  options.mark_capacity = static_cast<uint64_t>(request_.mark_capacity);
  target_.aim(options, child_ ? child_->pid() : 0);

  Session session(options, request_.choices.call_graph);
  return kept_files_ ? record_latest(session) : record_all(session);
}

// Gives the command's status.
int Recorder::follow(Session &session) {
  int status = 0;
  if (child_) {
    status = session.follow(*child_).status;
  } else {
    session.follow(supervisor_, target_.pids,
                   target_.duration ? Deadline(Clock::now() + *target_.duration) : std::nullopt);
  }
  session.finish();
  return status;
}

int Recorder::record_all(Session &session) {
  Destination &destination = destination_.value();
  session.add(naming_stage());
  session.after_each_drain([this] {
    if (supervisor_.take_request()) warn("SIGUSR2 writes a file only with --keep.");
  });
  session.start(destination.fd(), target_.description());
  if (child_) child_->release();
  destination.keep();
  const int status = follow(session);
  if (!session.failure().empty()) {
    throw Error(fmt::format("{} Sampling stopped there. {} opens up to its last whole drain.",
                            session.failure(), path_),
                status ? status : exit_failure);
  }
  summarise(session, {path_, destination.bytes(), session.totals(), session.sampling().period},
            nullptr);
  return status;
}

int Recorder::record_latest(Session &session) {
  const Keeping &keeping = request_.keeping;
  Keeper keeper(keeping, kept_files_.value(), session, naming_stage());
  session.after_each_drain([&] {
    if (supervisor_.take_request()) keeper.ask();
    keeper.after_drain();
  });
  session.start_in_memory(keeping.time.count(), keeping.bytes, target_.description());
  if (child_) child_->release();
  warn(fmt::format("recording. `kill -USR2 {}` writes the latest part.", getpid()));
  const int status = follow(session), failed = status ? status : exit_failure;
  if (!session.failure().empty()) warn(session.failure() + " Sampling stopped there.");
  if (supervisor_.take_request()) keeper.ask();
  try {
    summarise(session, keeper.finish(), &keeper);
  } catch (const Error &error) {
    throw Error(error.what(), failed);
  }
  return keeper.has_failed() || !session.failure().empty() ? failed : status;
}

void Recorder::summarise(const Session &session, const Written &file, const Keeper *keeper) const {
  write_error((request_.json ? summary_json : summary_text)(session, file, keeper));
}

}  // namespace
}  // namespace sampling

int record_command(CommandLine &line) {
  sampling::RecordRequest request;
  request.parse(line);
  return sampling::Recorder(request).run();
}

}  // namespace tare::cli
