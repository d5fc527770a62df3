// How record, plan and calibrate write their figures.
#pragma once

#include <tare/sample.h>

#include <string>

#include "support/json.h"

namespace tare::cli::sampling {

std::string duration(double ns);        // "1.25 ms"
std::string percent(double share);      // "0.93%"
std::string size_text(double bytes);    // "512 KiB"
std::string count_text(double number);  // "1,234"

// A sentence that gives the least budget that can be kept, rounded up, or says that none can.
std::string least_budget_text(double least);

// "cycles by batched PEBS, at precision 2"
std::string describe(const tare_sampling &sampling);
// "200,000 ns", or "200,000" for a count.
std::string period_text(const tare_sampling &sampling, uint64_t period);

Json as_json(const tare_sampling &sampling);

}  // namespace tare::cli::sampling
