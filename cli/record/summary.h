// What a recording holds, and what it cost.
#pragma once

#include <string>

#include "record/keeper.h"

namespace tare::cli::sampling {

// The figures are those of `file`. `keeper` is null without --keep.
std::string summary_text(const Session &session, const Written &file, const Keeper *keeper);
std::string summary_json(const Session &session, const Written &file, const Keeper *keeper);

}  // namespace tare::cli::sampling
