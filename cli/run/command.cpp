#include <algorithm>
#include <fstream>
#include <optional>
#include <utility>

#include "report/batches.h"
#include "report/notes.h"
#include "report/region_files.h"
#include "report/view.h"
#include "run/forwarding.h"
#include "run/hooks.h"
#include "run/papi.h"
#include "run/settings.h"
#include "support/child.h"
#include "support/clock.h"
#include "support/command_line.h"
#include "support/errors.h"
#include "support/output.h"
#include "support/progress.h"
#include "support/wording.h"

namespace tare::cli {
namespace launch {
namespace {

// The wall clock may be set back, so it is only for the processes of other machines.
class StartTime {
 public:
  StartTime() : wall_ns_(now_ns(CLOCK_REALTIME)), since_boot_ns_(now_ns(CLOCK_BOOTTIME)) {
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot_;
  }

  bool is_before(const report::Process &process) const {
    return !boot_.empty() && process.boot == boot_ ? since_boot_ns_ <= process.since_boot_ns
                                                   : wall_ns_ <= process.started_ns;
  }

 private:
  int64_t wall_ns_;
  int64_t since_boot_ns_;
  std::string boot_;
};

struct FinishedRun {
  std::string id;
  StartTime start = {};
  ChildEnd end = {};
};

// Gives the runs that were made: all, unless one failed or tare was interrupted. The supervisor
// ends here, so that Ctrl-C can stop a long report.
std::vector<FinishedRun> run_to_the_end(const std::vector<std::string> &command,
                                        const Child::Environment &environment, int64_t repeats) {
  const std::string id = new_run_id();
  Supervisor supervisor;
  const RepeatProgress progress(repeats);
  std::vector<FinishedRun> runs;
  for (int64_t done = 0; done < repeats; done++) {
    progress.show(done);
    FinishedRun run{repeats > 1 ? report::id_of_repeat(id, done + 1) : id};
    std::vector<std::string> words = command;
    Child::Environment variables = environment;
    variables.emplace(variables.begin(), "TARE_RUN", run.id);
    forward_to_ranks(words, variables);
    Child child(supervisor, std::move(words), variables);
    child.release();
    run.end = child.wait();
    runs.push_back(run);
    supervisor.sleep(Clock::now());  // for a signal that came as the command ended
    if (run.end.status || supervisor.interruption()) break;
  }
  // A batch that was cut short must not look finished to a script.
  if (static_cast<int64_t>(runs.size()) < repeats && !runs.back().end.status) {
    runs.back().end.status = exit_by_signal + supervisor.interruption();
  }
  return runs;
}

void warn_of_strays(const report::Folder &folder, const std::string &id, const StartTime &start) {
  const auto is_stray = [&](const report::Run &run) {
    return run.id != id && start.is_before(run.processes.front());
  };
  const auto strays = std::count_if(folder.runs.begin(), folder.runs.end(), is_stray);
  if (strays == 0) return;
  warn(fmt::format(
      "not included: {} that began in \"{}\" meanwhile.\n"
      "If those are ranks of this command, have its launcher pass TARE_RUN, TARE_OUTPUT and\n"
      "TARE_EVENTS on, as Open MPI does with -x.",
      quantity(static_cast<uint64_t>(strays), "other run"), folder.location));
}

void report_on(const std::string &location, const std::string &id, const StartTime &start,
               const report::View &view, const Hooks &hooks) {
  const report::Folder folder = report::survey(location);
  warn_of_strays(folder, id, start);
  if (std::none_of(folder.runs.begin(), folder.runs.end(),
                   [&id](const report::Run &run) { return run.id == id; })) {
    for (const std::string &note : report::notes_on_files(folder.skipped)) warn(note);
    warn(
        fmt::format("the command left no regions in \"{}\".\n"
                    "Mark some with <tare/region.h>, or let --auto make them of MPI and OpenMP.\n"
                    "Ranks on other hosts need a shared folder.\n"
                    "If the program names a folder itself, give that to -o or to `tare report`.",
                    location));
    hooks.explain_silence(report::CallTree());
    return;
  }
  report::Report own = report::load(folder, id, view.split, view.flat, view.selection.metrics);
  own.other_runs.clear();
  hooks.explain_silence(own.profile.tree);
  if (view.format == report::Format::text) write_out("\n");
  report::show(own, view);
  flush_out();
}

}  // namespace
}  // namespace launch

int run_command(CommandLine &line) {
  std::vector<std::string> command, event_lists;
  std::optional<std::string> folder;
  bool unchecked = false, quiet = false, papi = false;
  int64_t repeats = 1;
  report::View view;
  view.selection.with_other_metrics = true;
  launch::Hooks hooks;
  line.trailing_command(command, Need::required,
                        "A program that marks regions, or a launcher of one such as mpirun.");
  line.option("-e,--event", "EVENTS", event_lists,
              "Events to count, with commas between: TARE_EVENTS or this machine's defaults "
              "unless given. For a metric such as ipc, its events are counted.");
  line.option("-M,--metrics", "LIST", view.selection.metrics,
              "Groups of metrics, metrics or formulas to count the events of, such as "
              "flops,memory. `tare list --kind group` shows the groups.");
  line.option(
      "-o,--output", "DIR", [&folder](const std::string &given) { folder = given; },
      "Where the files go: TARE_OUTPUT or tare-output unless given. Earlier runs stay.");
  line.option("-r,--repeat", "N", repeats, {1, 10'000},
              "Run the command N times, so that `tare diff` can judge times. The report is of "
              "the last.");
  hooks.declare(line);
  line.flag("--papi", papi,
            "Run a program that was built for PAPI on the drop-in libpapi. -e then sets "
            "PAPI_EVENTS, and -o the folder that papi_hl_output is made in.");
  line.flag("--no-check", unchecked, "Run even if every event's name is unknown on this host.");
  line.flag("--no-report", quiet, "Only record, for `tare report` or `tare diff` to read later.");
  report::declare_view(line, view);
  line.footer(
      "Exits with the command's status.\n\n"
      "  tare run -e cycles,instructions -- ./solver\n"
      "  tare run -M flops,memory -- ./solver\n"
      "  tare run --by rank -- mpirun -n 4 ./solver\n"
      "  tare run --auto mpi,openmp -- mpirun -n 4 ./unmarked\n"
      "  tare run --papi -- ./built-for-papi\n");
  line.parse();
  while (hooks.take_back_word(command)) line.parse_more(std::exchange(command, {}));
  if (papi && hooks.were_asked_for()) {
    throw UsageError("--papi cannot go with --auto or --likwid. Make a run for each.");
  }
  if (papi && !view.selection.metrics.empty()) {
    throw UsageError("--papi cannot go with -M. Name the metrics' presets with -e.");
  }
  if (papi && repeats > 1) {
    throw UsageError("--papi cannot go with -r, as PAPI's folder holds only one run.");
  }

  const std::string events =
      papi && event_lists.empty() ? "" : launch::chosen_events(event_lists, view.selection.metrics);
  // PAPI_EVENTS has a syntax of its own, which the drop-in checks.
  if (!unchecked && !papi) launch::check_events(events);
  Child::Environment environment;
  std::string location;
  if (papi) {
    location = folder ? launch::prepare_folder(*folder) : launch::default_papi_directory();
    launch::use_drop_in(location, events, environment);
    launch::warn_of_static_papi(command);
    location += "/papi_hl_output";
  } else {
    location = launch::prepare_folder(folder.value_or(report::default_folder()));
    environment.emplace_back("TARE_OUTPUT", location);
    if (!events.empty()) environment.emplace_back("TARE_EVENTS", events);
    hooks.load(command, environment);
  }

  const std::vector<launch::FinishedRun> runs =
      launch::run_to_the_end(command, environment, repeats);
  const auto &[id, start, end] = runs.back();
  if (repeats > 1 && end.status) {
    warn(fmt::format("stopped after run {} of {}, with status {}.", runs.size(), repeats,
                     end.status));
  }
  if (end.signal) {
    warn(
        fmt::format("the command was ended by signal {} ({}).", end.signal, strsignal(end.signal)));
  }
  try {
    if (quiet && hooks.store_addresses()) report::keep_code_names(location, id);
    // Most programs for PAPI mark no regions, and print their own counts.
    if (!quiet && (!papi || report::has_run(location, id))) {
      launch::report_on(location, id, start, view, hooks);
      if (runs.size() > 1) warn("that is the last repeat alone. `tare diff` takes them all.");
    }
  } catch (const Error &error) {
    throw Error(error.what(), end.status ? end.status : error.status());
  }
  return end.status;
}

}  // namespace tare::cli
