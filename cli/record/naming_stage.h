// Stores the names of sampled functions in the recording, as their files may be gone by the time of
// a report.
#pragma once

#include <memory>

#include "record/stage.h"

namespace tare::cli::sampling {

std::unique_ptr<Stage> naming_stage();

}  // namespace tare::cli::sampling
