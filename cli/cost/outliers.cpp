#include "cost/outliers.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "support/progress.h"
#include "support/statistics.h"

namespace tare::cli::cost {
namespace {

// Looking for disturbances costs system calls, so it is done around a run of reads. A run ends at
// its first slow call, and its timings have no gaps. So whatever took long in it fell in that call.
constexpr double run_ns = 50'000;
constexpr double least_delay_ns = 500;

std::optional<uint64_t> interrupts_of(int cpu) {
  std::ifstream file("/proc/interrupts");
  std::string line;
  std::getline(file, line);
  const size_t place = (line + ' ').find(fmt::format("CPU{} ", cpu));
  if (place == std::string::npos) return std::nullopt;
  const auto column = std::count(line.begin(), line.begin() + static_cast<ptrdiff_t>(place), 'C');
  uint64_t total = 0;
  while (std::getline(file, line)) {
    char *next = line.data() + line.find(':') + 1;
    for (ptrdiff_t skipped = 0; skipped < column; skipped++) std::strtoull(next, &next, 10);
    total += std::strtoull(next, nullptr, 10);
  }
  return total;
}

Disturbances evidence_so_far(const tare_set *set) {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  tare_statistics statistics{};
  statistics.size = sizeof statistics;
  check(tare_get_statistics(set, &statistics));
  return {static_cast<uint64_t>(usage.ru_minflt + usage.ru_majflt),
          static_cast<uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw),
          statistics.refreshes,
          statistics.retries,
          statistics.fallbacks,
          std::nullopt};
}

Disturbances evidence_between(const Disturbances &before, const Disturbances &after) {
  return {after.page_faults - before.page_faults, after.switches - before.switches,
          after.refreshes - before.refreshes,     after.retries - before.retries,
          after.fallbacks - before.fallbacks,     std::nullopt};
}

const char *cause_from(const Disturbances &evidence) {
  const uint64_t signs[] = {evidence.page_faults, evidence.switches,
                            evidence.refreshes + evidence.retries, evidence.interrupts.value_or(0)};
  size_t first = 0;
  while (first < std::size(signs) && signs[first] == 0) first++;
  return causes[first];
}

class OutlierSearch {
 public:
  OutlierSearch(const Setup &setup, Outliers &found)
      : setup_(setup), found_(found), library_(found.subject) {
    library_.open();
    check(library_.start());
    library_.require_path();
    choose_threshold();
    interrupts_ = interrupts_of(setup.host.pinned_cpu);
  }

  void run() {
    const size_t reads = setup_.request.iterations;
    if (setup_.request.plant) plant();
    while (found_.reads < reads && !interruption()) {
      show_progress(fmt::format("outliers, {} path", path_name(found_.subject.path)),
                    static_cast<double>(found_.reads) / static_cast<double>(reads));
      observe(std::min(run_length_, reads - found_.reads), "",
              [this] { return library_.read(values_.data()); });
    }
    library_.require_path();
    if (interrupts_ && calm_runs_ > 0) found_.chance_of_interrupt = calm_interrupted_ / calm_runs_;
  }

 private:
  void choose_threshold() {
    Numbers timings(1001, 0);
    for (uint64_t &timing : timings) {
      const uint64_t before = ticks();
      check(library_.read(values_.data()));
      timing = ticks() - before;
    }
    std::sort(timings.begin(), timings.end());
    const Timer &timer = setup_.timer;
    found_.median_ns = std::max(quantile(timings, 0.5), timer.step) * timer.ns_per_tick;
    found_.threshold_ns = found_.median_ns + std::max(found_.median_ns, least_delay_ns);
    threshold_ = static_cast<uint64_t>(found_.threshold_ns / timer.ns_per_tick);
    run_length_ = static_cast<size_t>(std::max(run_ns / found_.median_ns, 100.0));
  }

  // One read stores its values on a page that was never touched, and one is followed by a sleep.
  void plant() {
    const size_t size = sizeof values_;
    void *page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) throw os_error("cannot map a page");
    observe(1, "page fault", [&] { return library_.read(static_cast<int64_t *>(page)); });
    munmap(page, size);
    const auto nap = [](long ns) {
      const timespec length{0, ns};
      nanosleep(&length, nullptr);
    };
    nap(0);  // or the call's first use would be a page fault too
    observe(1, "sleep", [&] { return nap(1'000'000), library_.read(values_.data()); });
  }

  template <typename Read>
  void observe(size_t most, const char *planted, Read read) {
    int results = library_.read(values_.data());  // recovers from gathering the last evidence
    const Disturbances before = evidence_so_far(library_.set());
    size_t done = 0;
    uint64_t spent = 0;
    for (uint64_t last = ticks(); done < most && spent <= threshold_; done++, last += spent) {
      results |= read();
      spent = ticks() - last;
    }
    Disturbances evidence = evidence_between(before, evidence_so_far(library_.set()));
    const auto earlier = std::exchange(interrupts_, interrupts_of(setup_.host.pinned_cpu));
    if (earlier && interrupts_) evidence.interrupts = *interrupts_ - *earlier;
    check(results);

    found_.reads += done;
    found_.refreshes += evidence.refreshes;
    found_.retries += evidence.retries;
    found_.fallbacks += evidence.fallbacks;
    if (spent > threshold_ || *planted) {
      found_.calls.push_back({found_.reads, static_cast<double>(spent) * setup_.timer.ns_per_tick,
                              cause_from(evidence), evidence, planted});
    } else {
      calm_runs_++;
      calm_interrupted_ += evidence.interrupts.value_or(0) > 0;
    }
  }

  const Setup &setup_;
  Outliers &found_;
  TareLibrary library_;
  std::array<int64_t, most_events> values_{};
  uint64_t threshold_ = 0;
  size_t run_length_ = 0;
  std::optional<uint64_t> interrupts_;
  double calm_runs_ = 0, calm_interrupted_ = 0;
};

}  // namespace

std::vector<Outliers> find_outliers(const Setup &setup) {
  std::vector<Outliers> all;
  for (size_t size = setup.request.least_events; size <= setup.request.most_events; size++) {
    for (const Subject &subject : setup.subjects(size)) {
      if (subject.path == Path::papi || interruption()) continue;
      Outliers &found = all.emplace_back(Outliers{subject, ""});
      try {
        OutlierSearch(setup, found).run();
      } catch (const Error &error) {
        found = {subject, error.what()};
      }
    }
  }
  return all;
}

}  // namespace tare::cli::cost
