#include "compare/runner.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <numeric>

#include "judge/event_names.h"
#include "report/notes.h"
#include "run/forwarding.h"
#include "support/catalog.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::compare {
namespace {

using report::Status;

// Every run gets the same variables, as their length moves the stack.
std::vector<Program> programs_of(const Request &request, const std::string &folder) {
  const std::string events = request.counted.empty() ? judge::task_clock : request.counted;
  std::vector<Program> programs;
  for (const Command &command : request.commands) {
    Program program{command.words,
                    {{"TARE_RUN", "compare"}, {"TARE_OUTPUT", folder}, {"TARE_EVENTS", events}}};
    launch::forward_to_ranks(program.words, program.environment);
    programs.push_back(std::move(program));
  }
  return programs;
}

// The last few lines.
std::string end_of(int file) {
  constexpr off_t most = 1000;
  const off_t from = std::max<off_t>(lseek(file, 0, SEEK_END) - most, 0);
  std::string text(most, '\0');
  text.resize(static_cast<size_t>(std::max<ssize_t>(pread(file, text.data(), most, from), 0)));
  return std::string(trim(text));
}

}  // namespace

Runner::Runner(const Request &request, judge::Measurements &measurements)
    : request_(request),
      measurements_(measurements),
      errors_(folder_.new_file()),
      starter_(supervisor_, programs_of(request, folder_.path()), errors_.get()),
      elapsed_(measurements.add_event_of_whole_command(judge::elapsed, "ns")),
      cpu_time_(measurements.add_event_of_whole_command(judge::cpu_time, "ns")),
      peak_memory_(measurements.add_event_of_whole_command(judge::peak_memory, "bytes")),
      runs_not_only_computing_(request.commands.size()),
      latest_(request.commands.size()) {
  if (request.counted.empty()) return;
  tare_query query{};
  query.flags = TARE_QUERY_NO_PROBES;
  const Catalog catalog = Catalog::describe(request.counted, query);
  for (const Entry &entry : catalog.entries()) {
    counters_.push_back(
        {measurements.add_event_of_whole_command(entry.name, entry.unit), entry.follows_tasks()});
  }
}

void Runner::run_round(bool is_warmup, const std::function<void()> &before_each) {
  std::vector<size_t> order(request_.commands.size());
  std::iota(order.begin(), order.end(), size_t{0});
  if (!is_warmup) std::shuffle(order.begin(), order.end(), random_);
  std::vector<Result> results(order.size());
  for (const size_t command : order) {
    before_each();
    supervisor_.sleep(Clock::now());  // for a signal that came between runs
    if (!interruption()) results[command] = run(command, is_warmup);
    if (interruption()) return;
  }
  if (is_warmup) return;
  for (size_t command = 0; command < results.size(); command++) {
    keep(command, std::move(results[command]));
  }
}

Runner::Result Runner::run(size_t command, bool keep_errors) {
  std::optional<CounterSet> set;
  std::function<void(pid_t)> start_counting;
  if (!counters_.empty()) {
    start_counting = [&](pid_t pid) {
      constexpr uint64_t flags = TARE_ALLOW_MISSING | TARE_WITH_CHILDREN | TARE_START_ON_EXEC;
      set.emplace(request_.counted, tare_options{0, flags, TARE_SCOPE_PROCESS, pid, nullptr});
      check(tare_start(set->get()));
    };
  }
  if (keep_errors && ftruncate(errors_.get(), 0) < 0) throw os_error("cannot empty a file");
  const Usage usage = starter_.run(command, keep_errors, start_counting);
  if (interruption()) return {};
  if (usage.wait_status != 0) fail(command, usage.wait_status, keep_errors);
  return {usage, set ? read_counts(*set, usage) : std::vector<judge::Figure>(),
          take_regions(command)};
}

std::vector<judge::Figure> Runner::read_counts(const CounterSet &set, const Usage &usage) {
  check(tare_stop(set.get(), nullptr));
  const std::vector<tare_detail> details = set.details();
  std::vector<judge::Figure> counts(counters_.size());
  for (size_t i = 0; i < counts.size(); i++) {
    const tare_detail &detail = details.at(i);
    if (detail.status == TARE_NOT_COUNTED) {
      causes_[counters_[i].event] = detail.cause;
    } else if (counters_[i].follows_tasks && *usage.why_counts_are_short) {
      causes_[counters_[i].event] = usage.why_counts_are_short;
    } else {
      counts[i] = {detail.real, 0, detail.status == TARE_EXACT ? Status::exact : Status::estimated};
    }
  }
  return counts;
}

std::unique_ptr<report::Report> Runner::take_regions(size_t command) {
  if (folder_.is_empty()) return nullptr;
  const report::Folder found = report::survey(folder_.path());
  if (found.runs.empty()) {
    throw Error(fmt::format("the regions of {} cannot be read.\n{}", judge::label_of(command),
                            join(report::notes_on_files(found.skipped), "\n")));
  }
  auto regions = std::make_unique<report::Report>(report::load(found, "all"));
  folder_.clear();
  return regions;
}

void Runner::fail(size_t command, int wait_status, bool kept_errors) const {
  const std::string end = WIFSIGNALED(wait_status)
                              ? fmt::format("was ended by signal {} ({})", WTERMSIG(wait_status),
                                            strsignal(WTERMSIG(wait_status)))
                              : fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  const std::string errors = kept_errors ? end_of(errors_.get()) : "";
  throw Error(fmt::format(
      "command {}, {}, {} in {}.\n{}", judge::label_of(command),
      in_quotes(request_.commands[command].typed), end,
      kept_errors ? "the warm-up" : fmt::format("round {}", measurements_.runs(command) + 1),
      errors.empty() ? "If that is no failure, end it with `|| true` and add --shell."
                     : "Its standard error ends:\n" + errors));
}

void Runner::keep(size_t command, Result result) {
  const Usage &usage = result.usage;
  const auto add = [&](size_t event, judge::Figure figure) {
    measurements_.add_figure_of_whole_command(command, event, figure);
  };
  runs_not_only_computing_[command] += usage.has_waited || usage.cpu_ns > 1.1 * usage.elapsed_ns;
  measurements_.add_run(command);
  add(elapsed_, {usage.elapsed_ns, 0, Status::exact});
  add(cpu_time_, {usage.cpu_ns, 0, Status::exact});
  add(peak_memory_, {usage.peak_bytes, 0, Status::exact, usage.peak_bytes <= usage.starter_bytes});
  for (size_t i = 0; i < result.counts.size(); i++) add(counters_[i].event, result.counts[i]);
  if (!result.regions) return;
  measurements_.add_regions(command, *result.regions);
  latest_[command] = std::move(result.regions);
}

// Now and then any process waits for a lock in the kernel.
bool Runner::only_compute() const {
  const auto is_rare = [this](size_t runs) { return 4 * runs < measurements_.runs(0); };
  return std::all_of(runs_not_only_computing_.begin(), runs_not_only_computing_.end(), is_rare);
}

std::vector<std::string> Runner::notes() const {
  std::vector<std::string> notes;
  notes.reserve(causes_.size());
  for (const auto &[event, cause] : causes_) {
    notes.push_back(as_sentence(fmt::format("{} was not counted: {}",
                                            in_quotes(measurements_.events()[event].name), cause)));
  }
  for (size_t command = 0; command < latest_.size(); command++) {
    if (!latest_[command]) continue;
    for (const std::string &note : report::notes_on(*latest_[command])) {
      notes.push_back(judge::label_of(command) + ": " + note);
    }
  }
  return notes;
}

}  // namespace tare::cli::compare
