#include "report/runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "support/errors.h"

namespace tare::cli::report {
namespace {

using Family = std::vector<Process>;

bool started_earlier(const Process &a, const Process &b) {
  return a.started_ns < b.started_ns;
}

// What no two families of one run do one after the other.
std::string role_of(const Process &process) {
  return process.rank >= 0 ? fmt::format("rank {}", process.rank) : "command " + process.command;
}

int64_t last_seen(const Family &family) {
  int64_t last = family.front().last_seen_ns;
  for (const Process &process : family) last = std::max(last, process.last_seen_ns);
  return last;
}

// Whether `next` came well after the whole of a run. Short workers that were launched together can
// follow each other closely, and the ranks of one job at any distance.
bool follows(const Process &next, const Run &run) {
  constexpr int64_t least_gap_ns = 1'000'000'000;
  return std::all_of(run.processes.rbegin(), run.processes.rend(), [&next](const Process &process) {
    return process.ending == Ending::exited && next.started_ns >= least_gap_ns &&
           process.last_seen_ns <= next.started_ns - least_gap_ns &&
           (process.rank < 0 || next.rank < 0);
  });
}

// `families` are in order of starting.
void add_unnamed_runs(const std::vector<Family> &families, std::vector<Run> &runs) {
  size_t count = 0;
  std::map<std::string, int64_t> first_end_of_role;
  for (const Family &family : families) {
    const std::string role = role_of(family.front());
    const auto earlier = first_end_of_role.find(role);
    const bool repeats =
        earlier != first_end_of_role.end() && earlier->second <= family.front().started_ns;
    if (count == 0 || repeats || follows(family.front(), runs.back())) {
      runs.push_back({fmt::format("unnamed-{}", ++count), {}});
      first_end_of_role.clear();
    }
    const int64_t end = last_seen(family);
    int64_t &first_end = first_end_of_role.try_emplace(role, end).first->second;
    first_end = std::min(first_end, end);
    runs.back().processes.insert(runs.back().processes.end(), family.begin(), family.end());
  }
}

}  // namespace

std::vector<Run> sort_into_runs(std::vector<Process> processes) {
  std::stable_sort(processes.begin(), processes.end(), started_earlier);
  std::vector<Run> runs;
  std::vector<Family> families;
  std::map<std::string, size_t> run_index;
  std::map<std::pair<std::string, uint64_t>, size_t> family_index;
  for (Process &process : processes) {
    if (process.run.empty()) {
      const auto [at, is_new] =
          family_index.try_emplace({process.host, process.family}, families.size());
      if (is_new) families.emplace_back();
      families[at->second].push_back(std::move(process));
    } else {
      const auto [at, is_new] = run_index.try_emplace(process.run, runs.size());
      if (is_new) runs.push_back({process.run, {}});
      runs[at->second].processes.push_back(std::move(process));
    }
  }
  add_unnamed_runs(families, runs);
  for (Run &run : runs)
    std::stable_sort(run.processes.begin(), run.processes.end(), started_earlier);
  std::stable_sort(runs.begin(), runs.end(), [](const Run &a, const Run &b) {
    return started_earlier(a.processes.front(), b.processes.front());
  });
  return runs;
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
