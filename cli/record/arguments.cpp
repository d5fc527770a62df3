#include "record/arguments.h"

#include "support/errors.h"

namespace tare::cli::sampling {
namespace {

void refuse_missing_marks(const RecordArguments &arguments) {
  const bool has_probes = arguments.probes.are_wanted(),
             no_marks = arguments.sampling_flags.no_marks;
  if (!arguments.counted.empty() && has_probes) {
    throw UsageError(
        "--count cannot go with --request: the program's own marks read the counters, and probes "
        "take their place. Leave out one of the two.");
  }
  if (!arguments.counted.empty() && no_marks) {
    throw UsageError(
        "--count cannot go with --no-marks: the marks read the counters. Leave out one of the "
        "two.");
  }
  if (arguments.keep_options.trigger.count() && no_marks && !has_probes) {
    throw UsageError(
        "--trigger needs requests, and with --no-marks there are none. Leave that out, or add "
        "--request.");
  }
  if (arguments.keep_options.trigger.count() && arguments.target.all && !arguments.target.cgroup &&
      !has_probes) {
    throw UsageError(
        "--trigger needs requests, and -a does not look for marks. Add --request, or use -p or "
        "-G.");
  }
}

}  // namespace

void RecordArguments::parse(CommandLine &line) {
  sampling_flags.declare_recording(line);
  line.option("-F,--rate", "N", sampling_flags.rate, {1, 1'000'000'000},
              "Take N samples a second of CPU time, in place of a budget. Everything is then "
              "recorded, whatever it costs.");
  sampling_flags.declare_layout(line);
  line.option("-o,--output", "PATH", path_pattern,
              "The file to write. %r stands for the rank, %p for the process and %h for the host. "
              "The default is tare.rec, or tare.%r.rec in a job with several ranks.");
  line.flag("-f,--force", force, "Replace the file if it exists.");
  target.declare(line);
  keep_options.declare(line);
  probes.declare(line);
  line.option("--count", "EVENTS", counted,
              "Count these events exactly for each marked request, such as instructions,cycles.");
  line.flag("--no-marks", sampling_flags.no_marks, "Leave out request marks.");
  line.option("--mark-buffer", "N", mark_capacity, {4, 1 << 24},
              "How many request marks each thread of COMMAND can buffer. The default is 65,536.");
  line.flag("--json", json, "Write the summary as one line of JSON, on standard error.");
  line.footer(
      "Examples:\n"
      "  tare record --budget 2% -- ./server\n"
      "  tare record --budget 0.5% -p 1234 --duration 60 -o minute.rec\n"
      "  tare record --keep 60s --trigger 50ms -p 1234\n"
      "  tare report tare.rec\n");
  line.parse();
  keep_options.resolve(line);
  refuse_missing_marks(*this);
  target.resolve();
  sampling_flags.no_marks |= probes.are_wanted();
}

}  // namespace tare::cli::sampling
