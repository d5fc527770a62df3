#include "plan/runs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sched.h>

#include <algorithm>
#include <cstdio>

#include "record/session.h"
#include "support/counter_set.h"

namespace tare::cli::sampling {
namespace {

template <typename Run>
auto median_run(int repeats, Run run) {
  std::vector<decltype(run())> runs;
  runs.reserve(static_cast<size_t>(repeats));
  for (int i = 0; i < repeats; i++) runs.push_back(run());
  std::sort(runs.begin(), runs.end(),
            [](const auto &a, const auto &b) { return a.elapsed_ns < b.elapsed_ns; });
  return runs[(runs.size() - 1) / 2];
}

double ns_since(Clock::time_point start) {
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

// These need no permission, unlike the event that counts switches.
double switches_of_children() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_nvcsw + usage.ru_nivcsw);
}

double usable_cpus() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0
             ? CPU_COUNT(&allowed)
             : static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
}

// IBS counts only while it samples.
std::string countable_name(const tare_sampling &sampling) {
  const bool is_ibs_cycles =
      sampling.mechanism == TARE_BY_IBS && sampling.type == PERF_TYPE_HARDWARE;
  if (!is_ibs_cycles) return sampling.event;
  const std::string name = sampling.event;
  const size_t end = name.find_last_of("/:");
  const std::string modifiers = end == std::string::npos ? "" : name.substr(end + 1);
  const bool user = modifiers.find('u') != std::string::npos;
  const bool kernel = modifiers.find('k') != std::string::npos;
  return user == kernel ? "cycles" : user ? "cycles:u" : "cycles:k";
}

CounterSet count_from_exec(const std::string &events, const Child &child, uint64_t flags) {
  tare_options options{};
  options.scope = TARE_SCOPE_PROCESS;
  options.pid = child.pid();
  options.flags = flags | TARE_WITH_CHILDREN | TARE_START_ON_EXEC;
  CounterSet set(events, options);
  tare_start(set.get());
  return set;
}

}  // namespace

Runner::Runner(std::vector<std::string> command, CallGraph call_graph, int repeats, bool quiet)
    : command_(std::move(command)),
      call_graph_(call_graph),
      repeats_(repeats),
      quiet_(quiet),
      input_start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {}

// If the input is a file, each run reads it from the same place.
void Runner::start(std::optional<Child> &child) {
  if (input_start_ >= 0) lseek(STDIN_FILENO, input_start_, SEEK_SET);
  const Descriptor output(quiet_ ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1);
  if (output) dup2(STDERR_FILENO, STDOUT_FILENO);
  child.emplace(supervisor_, command_);
  if (output) dup2(output.get(), STDOUT_FILENO);
}

void Runner::check_end(const ChildEnd &end) const {
  if (supervisor_.interruption())
    throw Error("interrupted.", exit_by_signal + supervisor_.interruption());
  if (end.status) {
    throw Error(fmt::format("\"{}\" ended with status {}, so its run is no basis for a plan.",
                            command_[0], end.status),
                end.status);
  }
}

tare_plan Runner::plain_once(const tare_sampling &sampling) {
  std::optional<Child> child;
  start(child);
  const CounterSet set = count_from_exec(
      "task-clock,page-faults," + countable_name(sampling), *child,
      TARE_REQUIRE_ALL | (sampling.flags & TARE_SAMPLE_KERNEL ? TARE_WITH_KERNEL : 0));
  tare_plan plan{};
  plan.size = sizeof plan;
  const double switches = switches_of_children();
  const Clock::time_point began = Clock::now();
  child->release();
  const ChildEnd end = child->wait();
  plan.elapsed_ns = ns_since(began);
  check_end(end);
  const std::vector<tare_detail> counts = set.details();
  for (const tare_detail &count : counts) {
    if (count.status == TARE_NOT_COUNTED)
      throw Error(fmt::format("\"{}\" was not counted: {}.", count.name, count.cause));
  }
  plan.cpu_ns = static_cast<double>(counts[0].value);
  plan.faults = static_cast<double>(counts[1].value);
  plan.events = static_cast<double>(counts[2].value);
  plan.switches = switches_of_children() - switches;
  plan.cpus = usable_cpus();
  return plan;
}

SampledRun Runner::sampled_once(tare_sampler_options options, bool count_misses) {
  std::optional<Child> child;
  start(child);
  // NOLINTNEXTLINE(clang-analyzer-unix.Stream): it does not see unique_ptr close the file.
  const std::unique_ptr<FILE, int (*)(FILE *)> file(std::tmpfile(), std::fclose);
  if (!file) throw os_error("cannot make a temporary file for the recording");
  std::optional<CounterSet> misses;
  if (count_misses) misses = count_from_exec("cache-misses", *child, TARE_ALLOW_MISSING);
  options.pid = child->pid();
  options.flags |= TARE_SAMPLE_ON_EXEC;
  Session session(options, call_graph_);
  session.start(fileno(file.get()), command_[0]);

  SampledRun run;
  const Clock::time_point began = Clock::now();
  child->release();
  const ChildEnd end = session.follow(*child);
  run.elapsed_ns = ns_since(began);
  check_end(end);
  session.finish();
  if (!session.failure().empty()) throw Error(session.failure());
  run.totals = session.totals();
  run.bytes = static_cast<uint64_t>(lseek(fileno(file.get()), 0, SEEK_CUR));
  run.ring_bytes = session.sampling().ring_bytes;
  run.watermark_bytes = session.sampling().watermark_bytes;
  run.batch = session.sampling().batch;
  if (misses && misses->details()[0].status != TARE_NOT_COUNTED)
    run.cache_misses = misses->details()[0].value;
  return run;
}

tare_plan Runner::plain(const tare_sampling &sampling) {
  return median_run(repeats_, [&] { return plain_once(sampling); });
}

SampledRun Runner::sampled(const tare_sampler_options &options) {
  return median_run(repeats_, [&] { return sampled_once(options, false); });
}

}  // namespace tare::cli::sampling
