#include "cost/reads_in_work.h"

#include <fmt/format.h>

#include <algorithm>

#include "cost/workloads.h"
#include "support/progress.h"
#include "support/statistics.h"

namespace tare::cli::cost {
namespace {

constexpr size_t least_runs = 3, timed_runs_for_each_counted = 5;

struct NoLibrary {
  explicit NoLibrary(const Subject & /*subject*/) {}
  static void open() {}
  static void require_path() {}
  static void check_result(int /*result*/) {}
  static int start() { return 0; }
  static int read(int64_t * /*values*/) { return 0; }
};

// Makes one run for each order. Variant 0 answers with each read's ticks and then the work's.
// Variant N answers with the count of part N - 1 over each read.
template <typename Library>
class WorkBenchmark : public Benchmark {
 public:
  WorkBenchmark(const Subject &subject, Workload &work) : library_(subject), work_(work) {
    library_.open();
    library_.check_result(library_.start());
  }

  Numbers measure(Order order) override {
    Numbers numbers = order.variant ? count(part_kinds[order.variant - 1].event) : time();
    if (!work_.is_right()) throw Error("the workload gave a wrong result.");
    library_.require_path();
    return numbers;
  }

 private:
  // The first read after a change of turns refreshes the set, which is no cost of the work's.
  void prepare() {
    work_.prepare();
    library_.check_result(library_.read(values_.data()));
  }

  Numbers time() {
    Numbers timings(work_.steps() + 1, 0);
    prepare();
    for (size_t step = 0; step + 1 < timings.size(); step++) {
      const uint64_t began = ticks();
      work_.step(step);
      const uint64_t ended = ticks();
      dither(step);
      const uint64_t before = ticks();
      const int result = library_.read(values_.data());
      timings[step] = ticks() - before;
      timings.back() += ended - began;
      library_.check_result(result);
    }
    return timings;
  }

  // The observer must be read in user mode: a read() would warm the very code that is observed.
  Numbers count(const char *event) {
    const CounterSet owner(event, options_for(Path::user, false));
    tare_set *observer = owner.get();
    Numbers counts(work_.steps(), 0);
    int64_t before = 0, after = 0;
    check(tare_start(observer));
    prepare();
    for (size_t step = 0; step < counts.size(); step++) {
      work_.step(step);
      int inexact = tare_read(observer, &before);
      ticks();  // for its fences
      const int result = library_.read(values_.data());
      ticks();
      inexact |= tare_read(observer, &after);
      library_.check_result(result);
      if (check(inexact)) throw Error(fmt::format("no counter was free for \"{}\".", event));
      counts[step] = static_cast<uint64_t>(after - before);
    }
    getppid();  // so that even a count of kernel mode has had cause to move
    check(tare_stop(observer, &after));
    if (after == 0) throw Error(fmt::format("\"{}\" opens here, but counts nothing.", event));
    return counts;
  }

  Library library_;
  std::array<int64_t, most_events> values_{};
  Workload &work_;
};

// One worker's runs of a workload.
struct Runs {
  explicit Runs(const MakeBenchmark &make) : worker(make) {}

  void time_one(const Timer &timer) {
    if (!failure.empty()) return;
    try {
      Numbers timings = worker.ask({1});
      work.push_back(timer.net_ns(timings.back(), timings.size() - 1));
      timings.pop_back();
      for (const uint64_t timing : timings) reads.push_back(timer.net_ns(timing));
    } catch (const Error &error) {
      failure = error.what();
    }
  }

  Part count_part(size_t part, size_t runs) {
    if (!failure.empty()) return {{}, failure};
    Numbers counts;
    try {
      for (size_t run = 0; run < runs; run++) {
        if (interruption()) return {{}, "the run was interrupted."};
        const Numbers more = worker.ask({1, 1, part + 1});
        counts.insert(counts.end(), more.begin(), more.end());
      }
    } catch (const Error &error) {
      return {{}, error.what()};
    }
    std::sort(counts.begin(), counts.end());
    return {quantile(counts, 0.5), ""};
  }

  Worker worker;
  std::vector<double> reads, work;
  std::string failure;
};

ReadInWork summarise_runs(const Subject &subject, Runs &runs, double bare_ns, double resolution) {
  if (!runs.failure.empty()) return {subject, {runs.failure}, {}, 0, 0};
  const double first = runs.reads.front();
  runs.reads.erase(runs.reads.begin());
  const double work_ns = distribution_of(runs.work, resolution).median;
  return {subject,
          {"", runs.reads.size(), 1, first, distribution_of(runs.reads, resolution)},
          {},
          work_ns,
          100 * (work_ns - bare_ns) / bare_ns};
}

WorkloadCost time_under(const Setup &setup, const std::string &name, size_t size) {
  const std::unique_ptr<Workload> work = make_workload(name, setup.request.stream_mib);
  const std::vector<Subject> subjects = setup.subjects(size);
  std::deque<Runs> all;
  Runs &bare = all.emplace_back(
      [&] { return std::make_unique<WorkBenchmark<NoLibrary>>(subjects[0], *work); });
  for (const Subject &subject : subjects) {
    all.emplace_back([&] { return benchmark_for<WorkBenchmark>(subject, *work); });
  }

  const size_t wanted =
      std::clamp(setup.request.iterations / work->steps(), least_runs, work->most_runs());
  size_t done = 0;
  do {
    show_progress(name, static_cast<double>(done) / static_cast<double>(wanted));
    for (Runs &runs : all) runs.time_one(setup.timer);
  } while (++done < wanted && !interruption());
  if (!bare.failure.empty()) throw Error(name + ": " + bare.failure);

  const double resolution = setup.timer.step * setup.timer.ns_per_tick;
  const Distribution alone = distribution_of(bare.work, resolution);
  const double noise = 100 * (alone.upper_quartile - alone.lower_quartile) / alone.median;
  WorkloadCost cost{name, work->description(), done, alone.median, noise, {}};
  for (size_t i = 0; i < subjects.size(); i++) {
    cost.reads.push_back(summarise_runs(subjects[i], all[i + 1], alone.median, resolution));
  }

  const size_t counted_runs = std::max<size_t>(wanted / timed_runs_for_each_counted, 1);
  for (size_t kind = 0; kind < std::size(part_kinds); kind++) {
    show_progress(name + ", split", static_cast<double>(kind) / std::size(part_kinds));
    const Part empty = bare.count_part(kind, counted_runs);
    for (size_t i = 0; i < subjects.size(); i++) {
      Part &part = cost.reads[i].parts[kind];
      part = empty.count ? all[i + 1].count_part(kind, counted_runs) : empty;
      if (part.count) *part.count -= *empty.count;
    }
  }
  return cost;
}

}  // namespace

std::vector<WorkloadCost> time_under_workloads(const Setup &setup) {
  const Request &request = setup.request;
  std::vector<WorkloadCost> all;
  for (const std::string &name : request.workloads) {
    for (size_t size = request.least_events; size <= request.most_events; size++) {
      if (!interruption()) all.push_back(time_under(setup, name, size));
    }
  }
  return all;
}

}  // namespace tare::cli::cost
