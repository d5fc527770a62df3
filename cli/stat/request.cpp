#include "stat/request.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::totals {
namespace {

constexpr int64_t longest_wait_ms = INT_MAX;

void refuse_if(bool mistaken, const char *message) {
  if (mistaken) throw UsageError(message);
}

void add_tasks(Request &request, const std::string &list, bool are_threads) {
  std::vector<int> &ids = request.tasks;
  refuse_if(!ids.empty() && request.tasks_are_threads != are_threads,
            "-p counts processes, and -t counts threads. Choose one.");
  request.tasks_are_threads = are_threads;
  const std::vector<std::string_view> words = split(list, ',');
  for (const std::string_view &word : words) {
    if (words.size() > 1 && &word == &words.back() && trim(word).empty()) break;
    const auto id = static_cast<int>(
        parse_integer(are_threads ? "--tid" : "--pid", std::string(word), {1, INT_MAX}));
    if (std::find(ids.begin(), ids.end(), id) == ids.end()) ids.push_back(id);
  }
}

void declare_events(CommandLine &line, Request &request) {
  line.option("-e,--event", "LIST", request.event_lists,
              "Events, presets or formulas, with commas between. `tare list` shows the names.");
  line.option("-M,--metrics", "LIST", request.metric_groups,
              "Groups of metrics, such as ipc or cache. `tare list --kind group` shows them.");
  line.flag("-d,--detailed", request.detail,
            "Add the data caches' events. Given twice, the instruction cache's and the TLBs' too; "
            "three times, prefetches too.");
  line.flag("-n,--null", request.no_default_events,
            "Count no events but those named, and so only take the time.");
  line.flag("--all-user", request.all_user, "Count every event in user mode alone.");
  line.flag("--all-kernel", request.all_kernel, "Count every event in kernel mode alone.");
}

void declare_subject(CommandLine &line, Request &request) {
  line.option(
      "-p,--pid", "LIST", [&request](const std::string &list) { add_tasks(request, list, false); },
      "Count these running processes.");
  line.option(
      "-t,--tid", "LIST", [&request](const std::string &list) { add_tasks(request, list, true); },
      "Count these running threads.");
  line.flag("-i,--no-inherit", request.no_inherit,
            "Leave out the threads and processes that are started meanwhile.");
  line.flag("-a,--all-cpus", request.whole_cpus, "Count whatever runs on any CPU.");
  line.option(
      "-C,--cpu", "LIST",
      [&request](const std::string &list) {
        request.cpus = list;
        request.whole_cpus = true;
      },
      "Count whatever runs on these CPUs, such as 0,4-7.");
  line.option(
      "-G,--cgroup", "LIST",
      [&request](const std::string &list) {
        refuse_if(request.event_lists.empty(),
                  "-G applies to the events before it. Put -e first, as in `-e cycles -G mine`.");
        request.cgroup_lists.push_back({list, request.event_lists.size()});
      },
      "With -a or -C, count the events before it only in these cgroups: one for them all, or one "
      "for each.");
}

void declare_times(CommandLine &line, Request &request) {
  line.option("-r,--repeat", "N", request.repeats, {1, 1'000'000},
              "Run the command N times, and give each mean and its standard error.");
  line.flag("--exact", request.exact,
            "Where events would take turns on the counters, run the command once for each group "
            "that fits.");
  line.option("-D,--delay", "MS", request.delay_ms, {-1, longest_wait_ms},
              "Begin to count after MS milliseconds. With -1, begin when --control says so.");
  line.option(
      "--control", "CHANNEL", [&request](const std::string &channel) { request.control = channel; },
      "Take the commands enable and disable from fd:N or fifo:PATH. A second descriptor or path, "
      "after a comma, gets an ack for each.");
  line.option("--timeout", "MS", request.timeout_ms, {0, longest_wait_ms},
              "Stop after MS milliseconds, and end the command with SIGTERM.");
  line.option("-I,--interval-print", "MS", request.interval_ms, {1, 86'400'000},
              "Write the counts of every MS milliseconds.");
  line.option("--interval-count", "N", request.interval_count, {0, INT_MAX},
              "Stop counting after N intervals.");
  line.option("--pre", "SCRIPT", request.before_each_run,
              "Have the shell run this before each run, uncounted.");
  line.option("--post", "SCRIPT", request.after_each_run, "The same, after each run.");
}

void declare_rows(CommandLine &line, Request &request) {
  const auto declare = [&](const char *names, Breakdown breakdown, const char *help) {
    line.option(
        names, "", [&request, breakdown](const std::string &) { request.breakdown = breakdown; },
        help);
  };
  declare("-A,--no-aggr", Breakdown::cpu, "With -a or -C, give each CPU its own rows.");
  declare("--per-core", Breakdown::core, "The same for each core.");
  declare("--per-socket", Breakdown::socket, "The same for each socket.");
  declare("--per-thread", Breakdown::thread, "With -p, -t or -a, give each thread its own rows.");
  line.flag("--per-core-type", request.per_core_type,
            "On a hybrid CPU, give each type of core's part below the total.");
}

void declare_output(CommandLine &line, Request &request, bool &json) {
  line.option(
      "-x,--field-separator", "SEP",
      [&request](const std::string &separator) {
        if (separator.empty()) throw UsageError("-x needs a separator, as in `-x,`.");
        request.separator = separator == "\\t" ? "\t" : separator;
        request.format = Format::separated;
      },
      "Write perf's separated fields.");
  line.flag("-j,--json,--json-output", json, "Write perf's JSON, one object a line.");
  line.flag("-B,--big-num", request.groups_digits,
            "Put commas between thousands in the table, as is the default.");
  line.option(
      "--no-big-num", "", [&request](const std::string &) { request.groups_digits = false; },
      "Leave those commas out.");
  line.flag("-v,--verbose", request.verbosity,
            "Also write each run's unscaled counts and their times. Given twice, each event's "
            "encoding too.");
  line.option(
      "-o,--output", "FILE",
      [&request](const std::string &path) {
        request.output = path == "-" ? std::nullopt : std::optional(path);
      },
      "Write to FILE instead of standard error. As in perf, - is standard error.");
  line.option("--log-fd", "N", request.log_fd, {0, INT_MAX}, "Write to descriptor N instead.");
  line.flag("--append", request.append, "Add to the end of FILE.");
}

void declare_what_only_perf_has(CommandLine &line) {
  static const char *const options[][2] = {
      {"--topdown,--td-level", "Use -M topdown."},
      {"-g,--group", "Put the events in braces, as in -e '{cycles,instructions}'."},
      {"-S,--sync", "Use --pre sync."},
      {"--per-die,--per-node,--per-cache,--per-cluster,--percore-show-thread",
       "Use -A, --per-core or --per-socket."},
      {"--for-each-cgroup", "Repeat the events, and give -G a cgroup for each."},
      {"--cputype,--pmu-filter", "Name the type in each event, as in cpu_core/cycles/."},
      {"--hybrid-merge,--no-merge",
       "Like PMUs are always added up; name one PMU, or use --per-core-type."},
      {"--scale,--no-scale", "Estimates are always scaled; -v shows the unscaled counts."},
      {"--metric-only,--metric-no-group,--metric-no-merge,--metric-no-threshold",
       "-M gives a row for each metric, and counts its operands together."},
      {"--pfm-events", "-e takes libpfm4's names."},
      {"--quiet", "Use -o /dev/null."},
      {"-b,--bpf-prog,--bpf-counters,--bpf-attr-map,-T,--transaction,--filter,--iostat,--smi-cost,"
       "--summary,--no-csv-summary,--interval-clear,--table,--no-affinity",
       "tare has nothing in its place."}};
  for (const auto &[names, remedy] : options) {
    line.lacks(names, std::string("It is perf's. ") + remedy);
  }
}

// perf does so whenever it has nothing else to count. But without one of these options, the
// likelier cause is a command that was left out.
bool implies_all_cpus(const Request &request) {
  return request.command.empty() && request.tasks.empty() &&
         (request.interval_ms || request.timeout_ms || request.breakdown != Breakdown::none ||
          !request.cgroup_lists.empty());
}

void check_subject(const Request &request) {
  const bool by_thread = request.breakdown == Breakdown::thread;
  const bool has_cgroups = !request.cgroup_lists.empty();
  refuse_if(request.command.empty() && request.counts_command(),
            "`tare stat` needs a command to run, or -p, -t, -a or -C.");
  refuse_if(request.whole_cpus && !request.tasks.empty(),
            "-p and -t count processes and threads, and -a and -C count CPUs. Choose one.");
  refuse_if(request.cpus && trim(*request.cpus).empty(), "-C needs CPUs, such as 0,4-7.");
  refuse_if((request.is_by_cpus() || has_cgroups) && !request.whole_cpus,
            "-A, --per-core, --per-socket and -G divide what whole CPUs count. Add -a or -C.");
  refuse_if(by_thread && request.counts_command(),
            "--per-thread is for threads that are running already. Add -p, -t or -a.");
  refuse_if(by_thread && (request.cpus || has_cgroups),
            "--per-thread follows threads wherever they run. Leave out -C and -G.");
  refuse_if(request.all_user && request.all_kernel,
            "--all-user and --all-kernel exclude each other. Choose one.");
}

void check_times(const Request &request) {
  const bool reruns = request.repeats > 1 || request.exact;
  refuse_if(request.command.empty() && reruns, "-r and --exact need a command to run again.");
  refuse_if(request.interval_ms && reruns, "-I follows one run. Leave out -r and --exact.");
  refuse_if(request.interval_ms && request.per_core_type,
            "--per-core-type splits totals only. With -I, name each type's event, as in "
            "cpu_core/cycles/.");
  refuse_if(request.interval_count && !request.interval_ms,
            "--interval-count needs intervals. Give their length with -I.");
  refuse_if(request.timeout_ms && request.interval_ms,
            "--timeout is for totals. With -I, use --interval-count.");
}

// This is done before tare has descriptors of its own that the number could name by mistake.
void check_writable(int64_t fd) {
  const int flags = fcntl(static_cast<int>(fd), F_GETFL);
  if (flags >= 0 && (flags & O_ACCMODE) != O_RDONLY) return;
  throw Error(
      fmt::format("cannot write to descriptor {}. Open it first, as with `{}>FILE`.", fd, fd));
}

}  // namespace

Request parse_request(CommandLine &line) {
  Request request;
  bool json = false;
  declare_events(line, request);
  declare_subject(line, request);
  declare_times(line, request);
  declare_rows(line, request);
  declare_output(line, request, json);
  declare_what_only_perf_has(line);
  line.trailing_command(request.command, Need::optional,
                        "The program to count, with its threads and children. With -p, -t, -a or "
                        "-C it only sets how long to count; without one, Ctrl-C does.");
  line.footer(
      "The exit status is the command's.\n\n"
      "  tare stat -- make\n"
      "  tare stat -r 5 -e cycles,instructions -M cache -- ./solver input\n"
      "  tare stat -I 1000 -x, -p 4321\n");
  line.parse();

  refuse_if(json && request.format == Format::separated, "-x and -j are two formats. Choose one.");
  refuse_if(line.was_given("--big-num") && request.format == Format::separated,
            "-x never groups digits. Leave out -B.");
  refuse_if(request.output && request.log_fd, "-o and --log-fd are two places. Choose one.");
  if (json) request.format = Format::json;
  if (implies_all_cpus(request)) request.whole_cpus = true;
  check_subject(request);
  check_times(request);
  if (request.log_fd) check_writable(request.log_fd);
  return request;
}

}  // namespace tare::cli::totals
