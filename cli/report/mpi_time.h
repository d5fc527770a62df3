// How much of a rank's time went to MPI. Starting and ending MPI are in neither time, as they would
// swamp a short run.
#pragma once

#include <optional>

#include "report/path_sums.h"
#include "report/record.h"

namespace tare::cli::report {

struct MpiTime {
  size_t process = 0;           // the first, if a rank has several
  double mpi_ns = 0;            // in calls that ended, of the thread with the most
  double init_finalize_ns = 0;  // in MPI_Init, MPI_Init_thread and MPI_Finalize
  double elapsed_ns = 0;        // from the first mark to the exit, less those
  // Of the share. It is not counted if the process left no record of its end.
  Status status = Status::exact;

  void add(const MpiTime &other);
  // From 0 to 1.
  std::optional<double> share() const;
};

// Nothing if the process has no region with the name of an MPI call.
std::optional<MpiTime> mpi_time_of(const Record &record);

}  // namespace tare::cli::report
