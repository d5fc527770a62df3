#include "report/jobs.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace tare::cli::report {
namespace {

int64_t end_in_order(const Process &process) {
  int64_t life = 0, end = 0;
  const bool known = process.described && process.ending == Ending::exited &&
                     !__builtin_sub_overflow(process.last_seen_ns, process.started_ns, &life) &&
                     life >= 0 && !__builtin_add_overflow(process.order_ns, life, &end);
  return known ? end : INT64_MAX;
}

// Containers on one machine have their own host names, but its boot id.
const std::string &machine_of(const Process &process) {
  return process.boot.empty() ? process.host : process.boot;
}

// Machines' clocks differ, so a launch is taken to begin on all of them at once.
std::map<const Process *, TimeRange> find_lives(const std::vector<const Run *> &runs) {
  std::map<const Process *, TimeRange> lives;
  for (const Run *run : runs) {
    std::map<uint64_t, double> launched;
    std::map<std::pair<uint64_t, std::string>, double> launched_on;
    for (const Process &process : run->processes) {  // the earliest comes first
      TimeRange &life = lives[&process];
      if (!process.described) continue;
      life.begin = static_cast<double>(process.order_ns);
      if (process.rank >= 0) {
        const double first = launched.try_emplace(process.launch, life.begin).first->second;
        const auto here =
            launched_on.try_emplace({process.launch, machine_of(process)}, life.begin);
        life.begin -= here.first->second - first;
      }
      life.end = life.begin + (static_cast<double>(process.last_seen_ns) -
                               static_cast<double>(process.started_ns));
    }
  }
  return lives;
}

}  // namespace

std::vector<RankGap> missing_ranks(const std::vector<const Run *> &runs) {
  // A launch spans runs if it started a `tare run` for each rank.
  std::map<std::tuple<const Run *, uint64_t, int32_t>, std::set<int64_t>> launches;
  for (const Run *run : runs) {
    // Without a rank, PAPI numbers its file at random.
    const bool from_zero = std::any_of(run->processes.begin(), run->processes.end(),
                                       [](const Process &process) { return process.rank == 0; });
    for (const Process &process : run->processes) {
      if (process.rank < 0 || (!process.described && !from_zero)) continue;
      const bool is_unique = process.launch && !process.run.empty() && !process.run_may_repeat;
      launches[{is_unique ? nullptr : run, process.launch, process.job_size}].insert(process.rank);
    }
  }
  std::set<std::pair<int64_t, int64_t>> found;
  for (auto &[launch, ranks] : launches) {
    if (const int32_t size = std::get<int32_t>(launch); size > 0) ranks.insert(size);
    int64_t expected = 0;
    for (const int64_t rank : ranks) {
      if (rank > expected) found.emplace(expected, rank - 1);
      expected = rank + 1;
    }
  }
  std::vector<RankGap> gaps;
  gaps.reserve(found.size());
  for (const auto &[first, last] : found) gaps.push_back({first, last});
  return gaps;
}

std::map<const Process *, Lifetime> lifetimes_of(const std::vector<const Run *> &runs) {
  std::vector<const Process *> processes;
  for (const Run *run : runs) {
    for (const Process &process : run->processes) processes.push_back(&process);
  }
  std::stable_sort(processes.begin(), processes.end(),
                   [](const Process *a, const Process *b) { return a->order_ns < b->order_ns; });
  struct Overlap {
    size_t number = 0;
    int64_t end_ns = INT64_MIN;
  };
  std::map<std::string, Overlap> latest;
  const std::map<const Process *, TimeRange> lives = find_lives(runs);
  std::map<const Process *, Lifetime> lifetimes;
  size_t count = 0;
  for (const Process *process : processes) {
    Overlap &overlap = latest[machine_of(*process)];
    if (process->order_ns >= overlap.end_ns) overlap.number = count++;
    overlap.end_ns = std::max(overlap.end_ns, end_in_order(*process));
    lifetimes[process] = {overlap.number, lives.at(process)};
  }
  return lifetimes;
}

}  // namespace tare::cli::report
