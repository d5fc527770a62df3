// Adds up a file that PAPI itself wrote, which has an entry for each call.
#pragma once

#include <string>

#include "report/owned_record.h"

namespace tare::cli::report {

extern const tare_region_value value_not_counted;

// It keeps four bytes a call, and the calls that come before their parents. Throws an Error that
// gives the cause.
void add_up_papi_calls(const std::string &path, OwnedRecord &into);

}  // namespace tare::cli::report
