#include <algorithm>
#include <cctype>

#include "cost/report.h"
#include "cost/study.h"
#include "cost/workloads.h"
#include "support/child.h"
#include "support/command_line.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli {
namespace {

void parse_set_sizes(const std::string &text, cost::Request &request) {
  const size_t dash = text.find('-', 1);
  const auto size = [](const std::string &number) {
    return static_cast<size_t>(parse_integer("--events", number, {1, cost::most_events}));
  };
  request.least_events = size(text.substr(0, dash));
  request.most_events =
      dash == std::string::npos ? request.least_events : size(text.substr(dash + 1));
  if (request.least_events > request.most_events) {
    throw UsageError(fmt::format("--events \"{}\" is backwards. Write {}-{}.", text,
                                 request.most_events, request.least_events));
  }
}

// Adds to `chosen` the names in a list such as "Read, reset" or "all".
void choose_from(const cost::Names &known, const char *option, const std::string &list,
                 cost::Names &chosen) {
  for (const std::string_view typed : split(list, ',')) {
    std::string word(trim(typed));
    for (char &letter : word) letter = static_cast<char>(std::tolower(letter & 0xff));
    if (word != "all" && std::find(known.begin(), known.end(), word) == known.end()) {
      throw UsageError(fmt::format("{} takes {} or all, not \"{}\".{}", option, join(known, ", "),
                                   typed, did_you_mean(word, known)));
    }
    for (const std::string &name : known) {
      const bool is_new = std::find(chosen.begin(), chosen.end(), name) == chosen.end();
      if (is_new && (word == "all" || word == name)) chosen.push_back(name);
    }
  }
}

CommandLine::Handler file_name_into(std::string &target, const char *option) {
  return [&target, option](const std::string &text) {
    if (text.empty()) throw UsageError(fmt::format("{} needs a file's name.", option));
    target = text;
  };
}

cost::Request parse_cost_request(CommandLine &line, bool &json) {
  cost::Request request;
  cost::Names operations, chosen;
  for (const cost::Operation &operation : cost::operations) operations.emplace_back(operation.name);
  const cost::Names workloads(std::begin(cost::workload_names), std::end(cost::workload_names));
  int64_t iterations = 0, stream_mib = 0;

  line.option("--iterations", "N", iterations, {1, 10'000'000},
              "Calls to time for each row, 10,000,000 at most. Without it a row has a million, or "
              "fewer if it is slow and no read.");
  line.option(
      "--events", "N[-M]", [&](const std::string &text) { parse_set_sizes(text, request); },
      "The size of the set, or a range of sizes, from 1 to 4. It is 2 unless given.");
  line.option(
      "--operations", "LIST",
      [&](const std::string &text) { choose_from(operations, "--operations", text, chosen); },
      "Time only these: " + join(operations, ", ") + ", or all.");
  line.option("--against", "PATH", file_name_into(request.against, "--against"),
              "Measure this libpapi too, in alternating batches.");
  line.flag("--outliers", request.outliers, "Give the cause of each slow read.");
  line.flag("--plant", request.plant,
            "Like --outliers, with one page fault and one sleep planted to check it.");
  line.option(
      "--under", "WORK",
      [&](const std::string &text) { choose_from(workloads, "--under", text, request.workloads); },
      "Time a read inside real work: sobel, stream, lu, a list of them, or all.");
  line.option("--stream-mib", "N", stream_mib, {1, 4096},
              "The size of STREAM's arrays together: twice the last cache unless given.");
  line.flag("--context-switch", request.context_switch,
            "Measure what 0 to 4 counters add to a context switch.");
  line.option("--raw", "FILE", file_name_into(request.raw_file, "--raw"),
              "Save every timing of the operations as CSV.");
  line.flag("--json", json, "Write JSON instead of tables.");
  line.footer(
      "Times each operation in user mode and by system calls, with and without fences.\n"
      "It uses hardware events where there are any, and software events elsewhere.\n"
      "--outliers, --under and --context-switch run instead of the operations, unless\n"
      "--operations or --raw is given too. Ctrl-C prints what has been measured so far.\n");
  line.parse();

  request.iterations_given = iterations > 0;
  if (request.iterations_given) request.iterations = static_cast<size_t>(iterations);
  request.stream_mib = static_cast<size_t>(stream_mib);
  request.outliers |= request.plant;
  const bool has_other = request.outliers || request.context_switch || !request.workloads.empty();
  if (chosen.empty() && (!has_other || !request.raw_file.empty())) chosen = operations;
  for (const cost::Operation &operation : cost::operations) {
    if (std::count(chosen.begin(), chosen.end(), operation.name)) {
      request.operations.push_back(operation);
    }
  }
  return request;
}

}  // namespace

int cost_command(CommandLine &line) {
  bool json = false;
  const cost::Study study = cost::run_study(parse_cost_request(line, json));
  write_out(json ? cost::as_json(study) : cost::as_text(study));
  return study.interrupted_by ? exit_by_signal + study.interrupted_by : 0;
}

}  // namespace tare::cli
