#pragma once

#include <string>
#include <vector>

#include "stat/plan.h"

namespace tare::cli::totals {

// Deals a list, whose events have these names, into lists that each count with no taking of turns.
// Events in one pair of braces stay together.
std::vector<Pass> passes_that_fit(const std::string &list, const std::vector<std::string> &names,
                                  tare_options options);

}  // namespace tare::cli::totals
