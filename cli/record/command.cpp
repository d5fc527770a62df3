#include <algorithm>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <iterator>

#include "record/choices.h"
#include "record/destination.h"
#include "record/kept_names.h"
#include "record/probes/probes.h"
#include "record/session.h"
#include "record/summary.h"
#include "support/errors.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli {
namespace {

struct RecordRequest {
  sampling::Choices choices;
  sampling::Probes probes;
  std::string counted;
  std::vector<std::string> command;
  std::string path = "tare.rec";
  int64_t pid = 0, mark_capacity = 0;
  double seconds = 0;
  bool force = false, json = false;
};

double parse_recording_time(const std::string &text) {
  constexpr double year = 365 * 24 * 3600;
  char *end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (!(seconds > 0 && seconds <= year) || (!trim(end).empty() && trim(end) != "s")) {
    throw UsageError(
        fmt::format("--duration takes seconds, above 0 and up to a year, not \"{:.40}\".", text));
  }
  return seconds;
}

void parse_record_request(CommandLine &line, RecordRequest &request) {
  request.choices.declare_recording(line);
  line.option("-F,--rate", "N", request.choices.rate, {1, 1'000'000'000},
              "Instead of a budget or a period, take N samples a second of CPU time.");
  request.choices.declare_layout(line);
  line.option("-o,--output", "PATH", request.path, "Where to write: tare.rec unless given.");
  line.flag("-f,--force", request.force, "Replace the file if it exists.");
  line.option("-p,--pid", "PID", request.pid, {1, INT_MAX},
              "Record a running process and its children, until it or COMMAND ends, or Ctrl-C.");
  line.option(
      "--duration", "SECONDS",
      [&request](const std::string &text) { request.seconds = parse_recording_time(text); },
      "With -p, stop after this long.");
  request.probes.declare(line);
  line.option("--count", "EVENTS", request.counted,
              "Count these events exactly for each marked request, such as instructions,cycles.");
  line.flag("--no-marks", request.choices.no_marks, "Leave out request marks.");
  line.option("--mark-buffer", "N", request.mark_capacity, {4, 1 << 24},
              "The marks that each thread of COMMAND can hold: 65,536 unless given.");
  line.flag("--json", request.json, "Write the summary, on standard error, as one line of JSON.");
  line.trailing_command(request.command, Need::optional, "The program to run, and its arguments.");
  line.footer(
      "Examples:\n"
      "  tare record --budget 2% -- ./server\n"
      "  tare record --budget 0.5% -p 1234 --duration 60 -o minute.rec\n"
      "  tare report tare.rec\n");
  line.parse();
  if (request.command.empty() && !request.pid) {
    throw UsageError("there is nothing to record. Give a command after --, or -p PID.");
  }
  if (request.seconds > 0 && !request.command.empty()) {
    throw UsageError("--duration is for -p alone. A command is recorded until it ends.");
  }
}

std::string recorded_command(const RecordRequest &request) {
  std::string text;
  if (request.pid) {
    std::ifstream file(fmt::format("/proc/{}/cmdline", request.pid));
    std::getline(file, text, '\n');
    std::replace(text.begin(), text.end(), '\0', ' ');
  } else {
    for (const std::string &word : request.command) text += word + ' ';
  }
  return std::string(trim(text));
}

// Only a budget cannot do without the costs.
std::optional<tare_costs> costs_if_possible(const tare_sampler_options &options) {
  try {
    return sampling::costs_for(options);
  } catch (const Error &) {
    if (options.budget > 0) throw;
    return std::nullopt;
  }
}

}  // namespace

int record_command(CommandLine &line) {
  RecordRequest request;
  parse_record_request(line, request);
  tare_sampler_options options = request.choices.options();
  options.request_events = request.counted.empty() ? nullptr : request.counted.c_str();
  options.probes = request.probes.define(request.pid);
  Supervisor supervisor;
  sampling::Destination destination(request.path, request.force);
  const std::optional<tare_costs> costs = costs_if_possible(options);
  supervisor.sleep(Clock::now());
  if (supervisor.interruption()) return exit_by_signal + supervisor.interruption();

  std::optional<Child> child;
  if (!request.command.empty()) {
    const bool wants_marks = !request.pid && !request.choices.no_marks;
    child.emplace(supervisor, request.command,
                  wants_marks ? sampling::Session::environment() : Child::Environment());
  }
  // From here on a full disk or a closed pipe is an error to report. The child keeps its own ways.
  signal(SIGXFSZ, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  options.costs = costs ? &*costs : nullptr;
  options.mark_capacity = static_cast<uint64_t>(request.mark_capacity);
  options.pid = request.pid ? request.pid : child->pid();
  if (!request.pid) options.flags |= TARE_SAMPLE_ON_EXEC;

  sampling::Session session(options, request.choices.call_graph);
  session.add(sampling::naming_stage());
  session.start(destination.fd(), recorded_command(request));
  if (child) child->release();
  destination.keep();
  int status = 0;
  if (child) {
    status = session.follow(*child).status;
  } else {
    const auto span =
        std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(request.seconds));
    session.follow(supervisor, session.sampling().pid,
                   request.seconds > 0 ? Deadline(Clock::now() + span) : std::nullopt);
  }
  session.finish();
  if (!session.failure().empty()) {
    throw Error(fmt::format("{} Sampling stopped there. {} opens up to its last whole drain.",
                            session.failure(), request.path),
                status ? status : exit_failure);
  }
  write_error((request.json ? sampling::summary_json : sampling::summary_text)(
      session, request.path, destination.bytes()));
  return status;
}

}  // namespace tare::cli
