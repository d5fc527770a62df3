#include "report/runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "support/errors.h"

namespace tare::cli::report {
namespace {

// Each boot keeps one offset from the wall clock, that of its latest process.
void put_in_order(std::vector<Process> &processes) {
  std::map<std::string, const Process *> latest;
  for (const Process &process : processes) {
    const Process *&known = latest[process.boot];
    if (!known || known->since_boot_ns < process.since_boot_ns) known = &process;
  }
  for (Process &process : processes) {
    const Process &last = *latest[process.boot];
    int64_t before = 0;
    if (process.boot.empty() ||
        __builtin_sub_overflow(last.since_boot_ns, process.since_boot_ns, &before) ||
        __builtin_sub_overflow(last.started_ns, before, &process.order_ns)) {
      process.order_ns = process.started_ns;
    }
  }
  std::stable_sort(processes.begin(), processes.end(),
                   [](const Process &a, const Process &b) { return a.order_ns < b.order_ns; });
}

// Takes processes in the order of starting.
class RunSorter {
 public:
  void add(Process process) {
    const size_t run = run_of(process);
    runs_[run].processes.push_back(std::move(process));
  }

  std::vector<Run> take() { return std::move(runs_); }

 private:
  struct Job {
    size_t run = 0;
    std::set<int32_t> ranks;
  };

  size_t run_of(const Process &process) {
    if (!process.run.empty() && !process.run_may_repeat) return named(process.run);
    const auto [family, is_new] =
        families_.try_emplace({process.run, process.host, process.family});
    if (is_new) family->second = process.run.empty() ? unnamed(process) : next_turn(process);
    return family->second;
  }

  size_t new_run(std::string id) {
    runs_.push_back({std::move(id), {}});
    return runs_.size() - 1;
  }

  size_t named(const std::string &id) {
    const auto known = named_.find(id);
    return known != named_.end() ? known->second : named_[id] = new_run(id);
  }

  // The second program of each rank goes with the others' second, however far apart they start.
  size_t next_turn(const Process &process) {
    const size_t turn = ++turns_[{process.run, process.rank}];
    return named(turn == 1 ? process.run : fmt::format("{}+{}", process.run, turn));
  }

  // A job has each rank once.
  size_t unnamed(const Process &process) {
    const auto another = [this] { return new_run(fmt::format("unnamed-{}", ++unnamed_count_)); };
    if (process.rank < 0) return another();
    Job &job = jobs_[{process.launch, process.job_size}];
    if (job.ranks.empty() || job.ranks.count(process.rank)) job = {another(), {}};
    job.ranks.insert(process.rank);
    return job.run;
  }

  std::vector<Run> runs_;
  size_t unnamed_count_ = 0;
  std::map<std::string, size_t> named_;
  std::map<std::tuple<std::string, std::string, uint64_t>, size_t> families_;
  std::map<std::pair<std::string, int32_t>, size_t> turns_;
  std::map<std::pair<uint64_t, int32_t>, Job> jobs_;
};

}  // namespace

std::vector<Run> sort_into_runs(std::vector<Process> processes) {
  put_in_order(processes);
  RunSorter sorter;
  for (Process &process : processes) sorter.add(std::move(process));
  return sorter.take();
}

std::vector<size_t> choose_runs(const std::vector<Run> &runs, const std::string &choice,
                                const std::string &location) {
  if (choice == "latest") return {runs.size() - 1};
  if (choice == "previous") {
    if (runs.size() < 2) throw Error(fmt::format("\"{}\" holds only one run.", location));
    return {runs.size() - 2};
  }
  std::vector<size_t> chosen;
  if (choice == "all") {
    chosen.resize(runs.size());
    std::iota(chosen.begin(), chosen.end(), size_t{0});
    return chosen;
  }
  for (size_t i = 0; i < runs.size(); i++) {
    if (runs[i].id == choice) return {i};
    if (!choice.empty() && runs[i].id.rfind(choice, 0) == 0) chosen.push_back(i);
  }
  if (chosen.size() == 1) return chosen;
  throw Error(fmt::format("\"{}\" holds {} \"{}\".\n`tare report --list` shows its runs.", location,
                          chosen.empty() ? "no run" : "several runs that begin with", choice));
}

}  // namespace tare::cli::report
