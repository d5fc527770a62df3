#include "stat/request.h"

#include <algorithm>
#include <climits>

#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::totals {
namespace {

void add_pids(std::vector<int> &pids, const std::string &list) {
  const std::vector<std::string_view> words = split(list, ',');
  for (const std::string_view &word : words) {
    if (words.size() > 1 && &word == &words.back() && trim(word).empty()) break;
    const auto pid = static_cast<int>(parse_integer("--pid", std::string(word), {1, INT_MAX}));
    if (std::find(pids.begin(), pids.end(), pid) == pids.end()) pids.push_back(pid);
  }
}

void declare_what_to_count(CommandLine &line, Request &request) {
  line.option("-e,--event", "LIST", request.event_lists,
              "Events, presets or formulas, with commas between. `tare list` shows the names.");
  line.option("-M,--metrics", "LIST", request.metric_groups,
              "Groups of metrics, such as ipc or cache. `tare list --kind group` shows them.");
  line.option(
      "-p,--pid", "LIST", [&request](const std::string &list) { add_pids(request.pids, list); },
      "Count these running processes.");
  line.flag("-a,--all-cpus", request.whole_cpus, "Count whatever runs on any CPU.");
  line.option(
      "-C,--cpu", "LIST",
      [&request](const std::string &list) {
        request.cpus = list;
        request.whole_cpus = true;
      },
      "Count whatever runs on these CPUs, such as 0,4-7.");
  line.option("-r,--repeat", "N", request.repeats, {1, 1'000'000},
              "Run the command N times, and give each mean and its standard error.");
  line.flag("--exact", request.exact,
            "Where events would take turns on the counters, run the command once for each group "
            "that fits.");
}

void declare_output(CommandLine &line, Request &request, bool &json) {
  line.option("-I,--interval-print", "MS", request.interval_ms, {1, 86'400'000},
              "Write the counts of every MS milliseconds.");
  line.flag("--per-core-type", request.per_core_type,
            "On a hybrid CPU, give each type of core's part below the total.");
  line.option(
      "-x,--field-separator", "SEP",
      [&request](const std::string &separator) {
        if (separator.empty()) throw UsageError("-x needs a separator, as in `-x,`.");
        request.separator = separator == "\\t" ? "\t" : separator;
        request.format = Format::separated;
      },
      "Write perf's separated fields.");
  line.flag("-j,--json,--json-output", json, "Write perf's JSON, one object a line.");
  line.option(
      "-o,--output", "FILE", [&request](const std::string &path) { request.output = path; },
      "Write to FILE instead of standard error.");
  line.flag("--append", request.append, "Add to the end of FILE.");
}

void refuse_if(bool mistaken, const char *message) {
  if (mistaken) throw UsageError(message);
}

void check_combination(const Request &request) {
  const bool reruns = request.repeats > 1 || request.exact;
  refuse_if(request.command.empty() && request.counts_command(),
            "`tare stat` needs a command to run, or -p, -a or -C.");
  refuse_if(request.command.empty() && reruns, "-r and --exact need a command to run again.");
  refuse_if(request.whole_cpus && !request.pids.empty(),
            "-p counts processes, and -a and -C count CPUs. Choose one.");
  refuse_if(request.interval_ms && reruns, "-I follows one run. Leave out -r and --exact.");
  refuse_if(request.interval_ms && request.per_core_type,
            "--per-core-type splits totals only. With -I, name each type's event, as in "
            "cpu_core/cycles/.");
  refuse_if(request.append && !request.output, "--append needs a file. Name one with -o.");
  refuse_if(request.cpus && trim(*request.cpus).empty(), "-C needs CPUs, such as 0,4-7.");
}

}  // namespace

Request parse_request(CommandLine &line) {
  Request request;
  bool json = false;
  declare_what_to_count(line, request);
  declare_output(line, request, json);
  line.trailing_command(request.command, Need::optional,
                        "The program to count, with its threads and children. With -p, -a or -C "
                        "it only sets how long to count; without one, Ctrl-C does.");
  line.footer(
      "The exit status is the command's.\n\n"
      "  tare stat -- make\n"
      "  tare stat -r 5 -e cycles,instructions -M cache -- ./solver input\n"
      "  tare stat -I 1000 -x, -p 4321\n");
  line.parse();

  refuse_if(json && request.format == Format::separated, "-x and -j are two formats. Choose one.");
  if (json) request.format = Format::json;
  check_combination(request);
  return request;
}

}  // namespace tare::cli::totals
