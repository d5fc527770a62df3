// Reads a file that PAPI 6 wrote, which has each thread's totals for each region's name.
#pragma once

#include <string>

#include "report/owned_record.h"

namespace tare::cli::report {

// These throw an Error that gives the cause.
bool is_papi_6_layout(const std::string &path);
void read_papi_totals(const std::string &path, OwnedRecord &into);

}  // namespace tare::cli::report
