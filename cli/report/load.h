// From a folder to a profile.
#pragma once

#include <string>
#include <vector>

#include "report/report.h"
#include "report/runs.h"

namespace tare::cli::report {

struct Folder {
  std::string location;
  std::vector<Run> runs;
  std::vector<SkippedFile> skipped;
};

// `location` may also be a single file. There may be no runs.
Folder survey(const std::string &location);

// False also if there is no such folder.
bool has_run(const std::string &location, const std::string &id);

// Throws an Error, which names what was skipped, if there are no runs.
void require_runs(const Folder &folder);

// Holds one file in memory at a time. `choice` is as for choose_runs().
// A rate takes memory for each path of each process. So rates are kept only for the metrics that a
// report can show with these lists of -M.
Report load(const Folder &folder, const std::string &choice, Split split = Split::none,
            bool flat = false, const std::vector<std::string> &metrics = {});

}  // namespace tare::cli::report
