// The answers for caches and TLBs. There is none for another kind of preset.
#pragma once

#include <optional>

#include "doctor/validation/answer.h"
#include "doctor/validation/kernels.h"

namespace tare::cli::validation {

std::optional<Answer> cache_answer(const Preset &preset, const Kernel &kernel);
std::optional<Answer> tlb_answer(const Preset &preset, const Kernel &kernel);

}  // namespace tare::cli::validation
