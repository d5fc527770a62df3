// Each rank's share of time in MPI.
#pragma once

#include <string>

#include "report/wording.h"
#include "support/json.h"

namespace tare::cli::report {

// These give nothing, and null, for a profile without MPI's regions.
std::string mpi_table(const RegionProfile &profile, StatusSigns &signs);
Json mpi_json(const RegionProfile &profile);

}  // namespace tare::cli::report
