#include "cost/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "support/progress.h"

namespace tare::cli::cost {
namespace {

// Every timing as CSV. Without a path it writes nothing.
class RawFile {
 public:
  explicit RawFile(const std::string &path) : path_(path) {
    if (path.empty()) return;
    file_.open(path);
    file_ << "# tare-cost-raw 1\noperation,path,fenced,events,batch,ns\n";
    flush();
  }

  void add(const CallCost &cost, const std::vector<double> &durations) {
    if (path_.empty() || !cost.timings) return;
    const std::string row =
        fmt::format("{},{},{:d},{},{}", cost.operation, path_name(cost.subject.path),
                    cost.subject.fenced, cost.subject.events.size(), cost.timings.batch);
    for (const double ns : durations) file_ << fmt::format("{},{:.2f}\n", row, ns);
    flush();
  }

 private:
  void flush() {
    if (!file_.flush()) throw os_error(fmt::format("cannot write \"{}\"", path_));
  }

  std::string path_;
  std::ofstream file_;
};

Effort effort_for(const Setup &setup, const Operation &operation, Path path) {
  size_t calls = std::min(setup.request.iterations, operation.most_calls);
  if (operation.call == Call::region && path == Path::papi) {
    calls = std::min(calls, most_papi_regions);
  }
  // The read is the published experiment, and is never cut short.
  return {calls, operation.call == Call::read ? std::nullopt : setup.most_ns_a_row(),
          operation.timed_singly};
}

void add_speedups(std::vector<CallCost> &costs) {
  for (CallCost &user : costs) {
    if (user.subject.path != Path::user || !user.timings || user.timings.ns.median <= 0) continue;
    for (const CallCost &other : costs) {
      if (!other.timings || other.subject.fenced != user.subject.fenced) continue;
      const double ratio = other.timings.ns.median / user.timings.ns.median;
      if (other.subject.path == Path::syscall) user.speedup = ratio;
      if (other.subject.path == Path::papi) user.speedup_over_papi = ratio;
    }
  }
}

std::vector<CallCost> compare_paths(const Setup &setup, const Operation &operation, size_t size,
                                    RawFile &raw) {
  std::vector<Subject> subjects = setup.subjects(size);
  for (const Path path : {Path::user, Path::syscall}) {
    subjects.push_back({path, true, setup.events.first(size), ""});
  }
  std::deque<TimingSeries> series;
  for (const Subject &subject : subjects) {
    series.emplace_back(
        setup.timer, [&] { return operation_benchmark(subject, operation.call); },
        effort_for(setup, operation, subject.path));
  }
  TimingSeries::take_turns(series, fmt::format("{}, set of {}", operation.name, size));

  std::vector<CallCost> costs;
  for (size_t i = 0; i < subjects.size(); i++) {
    costs.push_back({operation.name, subjects[i], series[i].summary(), {}, {}});
    raw.add(costs.back(), series[i].durations());
  }
  add_speedups(costs);
  return costs;
}

}  // namespace

std::vector<CallCost> time_calls(const Setup &setup) {
  const Request &request = setup.request;
  RawFile raw(request.raw_file);
  std::vector<CallCost> all;
  for (size_t size = request.least_events; size <= request.most_events; size++) {
    for (const Operation &operation : request.operations) {
      if (interruption()) return all;
      const std::vector<CallCost> costs = compare_paths(setup, operation, size, raw);
      all.insert(all.end(), costs.begin(), costs.end());
    }
  }
  return all;
}

}  // namespace tare::cli::cost
