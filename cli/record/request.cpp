#include "record/request.h"

#include "support/errors.h"

namespace tare::cli::sampling {
namespace {

void refuse_missing_marks(const RecordRequest &request) {
  const bool has_probes = request.probes.are_wanted(), no_marks = request.choices.no_marks;
  if (!request.counted.empty() && has_probes) {
    throw UsageError(
        "--count cannot go with --request: the program's own marks read the counters, and probes "
        "take their place. Leave out one of the two.");
  }
  if (!request.counted.empty() && no_marks) {
    throw UsageError(
        "--count cannot go with --no-marks: the marks read the counters. Leave out one of the "
        "two.");
  }
  if (request.keeping.trigger.count() && no_marks && !has_probes) {
    throw UsageError(
        "--trigger needs requests, and with --no-marks there are none. Leave that out, or add "
        "--request.");
  }
  if (request.keeping.trigger.count() && request.target.all && !request.target.cgroup &&
      !has_probes) {
    throw UsageError(
        "--trigger needs requests, and -a does not look for marks. Add --request, or use -p or "
        "-G.");
  }
}

}  // namespace

void RecordRequest::parse(CommandLine &line) {
  choices.declare_recording(line);
  line.option("-F,--rate", "N", choices.rate, {1, 1'000'000'000},
              "Instead of a budget or a period, take N samples a second of CPU time.");
  choices.declare_layout(line);
  line.option("-o,--output", "PATH", path_pattern,
              "Where to write, with %r for the rank, %p for the process and %h for the host: "
              "tare.rec unless given, or tare.%r.rec among several ranks.");
  line.flag("-f,--force", force, "Replace the file if it exists.");
  target.declare(line);
  keeping.declare(line);
  probes.declare(line);
  line.option("--count", "EVENTS", counted,
              "Count these events exactly for each marked request, such as instructions,cycles.");
  line.flag("--no-marks", choices.no_marks, "Leave out request marks.");
  line.option("--mark-buffer", "N", mark_capacity, {4, 1 << 24},
              "The marks that each thread of COMMAND can hold: 65,536 unless given.");
  line.flag("--json", json, "Write the summary, on standard error, as one line of JSON.");
  line.footer(
      "Examples:\n"
      "  tare record --budget 2% -- ./server\n"
      "  tare record --budget 0.5% -p 1234 --duration 60 -o minute.rec\n"
      "  tare record --keep 60s --trigger 50ms -p 1234\n"
      "  tare report tare.rec\n");
  line.parse();
  keeping.resolve(line);
  refuse_missing_marks(*this);
  target.resolve();
  choices.no_marks |= probes.are_wanted();
}

}  // namespace tare::cli::sampling
