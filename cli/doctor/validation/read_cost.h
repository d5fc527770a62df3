#pragma once

#include <string>
#include <vector>

#include "doctor/validation/results.h"

namespace tare::cli::validation {

// Times tare_read() by its usual path, and by read() if that is another. Empty if nothing opens.
std::vector<ReadCost> time_reads(const std::string &events);

}  // namespace tare::cli::validation
