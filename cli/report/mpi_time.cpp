#include "report/mpi_time.h"

#include <algorithm>
#include <string_view>

namespace tare::cli::report {
namespace {

bool is_mpi_call(std::string_view name) {
  return name.size() > 4 && name.substr(0, 4) == "MPI_" && name[4] >= 'A' && name[4] <= 'Z';
}

bool starts_or_ends_mpi(std::string_view name) {
  return name == "MPI_Init" || name == "MPI_Init_thread" || name == "MPI_Finalize";
}

bool lost_calls(const Record &record) {
  return record.unsaved ||
         std::any_of(record.threads.begin(), record.threads.end(), [](const ThreadRecord &thread) {
           return thread.facts.too_deep || thread.facts.too_many;
         });
}

}  // namespace

void MpiTime::add(const MpiTime &other) {
  mpi_ns += other.mpi_ns;
  init_finalize_ns += other.init_finalize_ns;
  elapsed_ns += other.elapsed_ns;
  status = std::max(status, other.status);
}

std::optional<double> MpiTime::share() const {
  if (status == Status::not_counted) return {};
  return std::min(mpi_ns / elapsed_ns, 1.0);
}

std::optional<MpiTime> mpi_time_of(const Record &record) {
  MpiTime time;
  bool has_calls = false;
  std::vector<double> by_thread(record.threads.size());
  // A callback may make calls of its own, which the outer call has already.
  std::vector<bool> in_call(record.paths.size());
  for (size_t i = 0; i < record.paths.size(); i++) {
    const auto &[path, first_value] = record.paths[i];
    in_call[i] = path.parent >= 0 && in_call[static_cast<size_t>(path.parent)];
    const bool is_unfinished = (path.open && !path.inherited) || path.abandoned;
    if (in_call[i] || !is_mpi_call(path.name) || (!path.calls && !is_unfinished)) continue;
    has_calls = true;
    in_call[i] = path.calls > 0;
    if (is_unfinished) time.status = Status::partial;
    const auto ns = static_cast<double>(std::max<int64_t>(record.values[first_value]->net, 0));
    (starts_or_ends_mpi(path.name) ? time.init_finalize_ns : by_thread[path.thread]) += ns;
  }
  if (!has_calls) return {};

  time.mpi_ns = *std::max_element(by_thread.begin(), by_thread.end());
  if (std::count_if(by_thread.begin(), by_thread.end(), [](double ns) { return ns > 0; }) > 1) {
    time.status = std::max(time.status, Status::estimated);
  }
  if (lost_calls(record)) time.status = Status::partial;
  const Process &process = record.process;
  int64_t life_ns = 0;
  const bool has_end = process.described && process.ending == Ending::exited &&
                       !__builtin_sub_overflow(process.last_seen_ns, process.started_ns, &life_ns);
  time.elapsed_ns = static_cast<double>(life_ns) - time.init_finalize_ns;
  // The two times come from two clocks, of which one can be set.
  constexpr double tolerance = 1.01;
  if (!has_end || time.elapsed_ns <= 0 || time.mpi_ns > tolerance * time.elapsed_ns) {
    time.status = Status::not_counted;
  }
  return time;
}

}  // namespace tare::cli::report
