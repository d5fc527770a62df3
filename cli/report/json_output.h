// Parts of the report's JSON that a comparison has too.
#pragma once

#include <string>
#include <vector>

#include "report/load.h"
#include "support/json.h"

namespace tare::cli::report {

Json json_list(const std::vector<std::string> &texts);

// Writes all of an object but its end, then begins a last member: an array under `key`.
void write_up_to_array(const Json &object, const char *key);

}  // namespace tare::cli::report
