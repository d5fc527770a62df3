// A profile, and where it came from.
#pragma once

#include <string>
#include <vector>

#include "report/jobs.h"
#include "report/record.h"
#include "report/region_profile.h"

namespace tare::cli::report {

struct Report {
  std::string location;
  std::vector<std::string> runs;
  std::vector<std::string> other_runs;
  std::vector<SkippedFile> skipped;
  RegionProfile profile;
  std::vector<RankGap> missing_ranks;
};

}  // namespace tare::cli::report
