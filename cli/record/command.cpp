#include "record/arguments.h"
#include "record/destination.h"
#include "record/excerpt_writer.h"
#include "record/naming_stage.h"
#include "record/summary.h"
#include "support/errors.h"
#include "support/output.h"

namespace tare::cli {
namespace sampling {
namespace {

// A budget needs the costs. A fixed period or rate works without them.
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
  explicit Recorder(RecordArguments &arguments);
  int run();

 private:
  void open_output(int64_t pid);
  int record_all(Session &session);
  int record_latest(Session &session);
  int follow(Session &session);
  void summarise(const Session &session, const WrittenFile &file,
                 const ExcerptWriter *excerpts) const;

  RecordArguments &arguments_;
  const Target &target_;
  tare_sampler_options options_;
  Supervisor supervisor_{SIGUSR2};
  std::string path_;
  std::optional<Destination> destination_;
  std::optional<ExcerptFiles> excerpt_files_;
  std::optional<Child> child_;
};

tare_sampler_options options_of(RecordArguments &arguments) {
  tare_sampler_options options = arguments.sampling_flags.options();
  options.request_events = arguments.counted.empty() ? nullptr : arguments.counted.c_str();
  options.probes = arguments.probes.define(arguments.target.first_pid());
  return options;
}

Recorder::Recorder(RecordArguments &arguments)
    : arguments_(arguments), target_(arguments.target), options_(options_of(arguments)) {}

void Recorder::open_output(int64_t pid) {
  path_ = fill_in_path(arguments_.path_pattern, pid);
  if (arguments_.keep_options.is_wanted()) {
    excerpt_files_.emplace(path_, arguments_.force);
  } else {
    destination_.emplace(path_, arguments_.force);
  }
}

int Recorder::run() {
  // A bad path is refused before the seconds of a calibration, if it can be known by then.
  const bool path_awaits_child =
      target_.is_the_command() && names_the_process(arguments_.path_pattern);
  if (!path_awaits_child) open_output(target_.pids.empty() ? getpid() : target_.first_pid());
  const std::optional<tare_costs> costs = costs_if_possible(options_);
  supervisor_.sleep(Clock::now());
  if (supervisor_.interruption()) return exit_by_signal + supervisor_.interruption();

  if (!target_.command.empty()) {
    const bool wants_marks = target_.is_the_command() && !arguments_.sampling_flags.no_marks;
    child_.emplace(supervisor_, target_.command,
                   wants_marks ? Session::environment() : Child::Environment());
    if (path_awaits_child) open_output(child_->pid());
  }
  // From here on, a full disk or a closed pipe is an error to report. The child has been forked
  // already, and keeps its own handling of these signals.
  signal(SIGXFSZ, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  tare_sampler_options options = options_;
  options.costs = costs ? &*costs : nullptr;
  options.mark_capacity = static_cast<uint64_t>(arguments_.mark_capacity);
  target_.aim(options, child_ ? child_->pid() : 0);

  Session session(options, arguments_.sampling_flags.call_graph);
  return excerpt_files_ ? record_latest(session) : record_all(session);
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
  const KeepOptions &keep_options = arguments_.keep_options;
  ExcerptWriter excerpts(keep_options, excerpt_files_.value(), session, naming_stage());
  session.after_each_drain([&] {
    if (supervisor_.take_request()) excerpts.ask();
    excerpts.after_drain();
  });
  session.start_in_memory(keep_options.time.count(), keep_options.bytes, target_.description());
  if (child_) child_->release();
  warn(fmt::format("recording. `kill -USR2 {}` writes the latest part.", getpid()));
  const int status = follow(session), failed = status ? status : exit_failure;
  if (!session.failure().empty()) warn(session.failure() + " Sampling stopped there.");
  if (supervisor_.take_request()) excerpts.ask();
  try {
    summarise(session, excerpts.finish(), &excerpts);
  } catch (const Error &error) {
    throw Error(error.what(), failed);
  }
  return excerpts.has_failed() || !session.failure().empty() ? failed : status;
}

void Recorder::summarise(const Session &session, const WrittenFile &file,
                         const ExcerptWriter *excerpts) const {
  write_error((arguments_.json ? summary_json : summary_text)(session, file, excerpts));
}

}  // namespace
}  // namespace sampling

int record_command(CommandLine &line) {
  sampling::RecordArguments arguments;
  arguments.parse(line);
  return sampling::Recorder(arguments).run();
}

}  // namespace tare::cli
