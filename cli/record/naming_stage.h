// Puts into a recording the names that could not be had later.
#pragma once

#include <memory>

#include "record/stage.h"

namespace tare::cli::sampling {

std::unique_ptr<Stage> naming_stage();

}  // namespace tare::cli::sampling
