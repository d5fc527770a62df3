#pragma once

#include <tare/tare.h>

#include "doctor/validation/answer.h"
#include "doctor/validation/kernels.h"
#include "doctor/validation/results.h"

namespace tare::cli::validation {

// Counts a kernel with a stopped, pinned set of one event, and compares that with the answer.
Check check_kernel(tare_set *set, const Kernel &kernel, const Answer &answer);

}  // namespace tare::cli::validation
