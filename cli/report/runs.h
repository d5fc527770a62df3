// Tells apart the runs that share a folder.
#pragma once

#include <string>
#include <vector>

#include "report/record.h"

namespace tare::cli::report {

struct Run {
  std::string id;                  // "unnamed-1", "unnamed-2"... for processes that had none
  std::vector<Process> processes;  // by starting time, and never empty
};

// A run is what one `tare run` or one launcher started, or one process with its descendants. The
// oldest comes first.
std::vector<Run> sort_into_runs(std::vector<Process> processes);

// `choice` is "latest", "previous", "all", or an id or its beginning. Gives indices into `runs`,
// which must not be empty, or throws an Error.
std::vector<size_t> choose_runs(const std::vector<Run> &runs, const std::string &choice,
                                const std::string &location);

}  // namespace tare::cli::report
