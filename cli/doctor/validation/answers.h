#pragma once

#include <optional>

#include "doctor/validation/answer.h"
#include "doctor/validation/kernels.h"

namespace tare::cli::validation {

// None if this kernel says nothing about this preset.
std::optional<Answer> answer_for(const Preset &preset, const Kernel &kernel);

// For a preset that no kernel is sure to raise.
const char *why_no_answer(const Preset &preset);

}  // namespace tare::cli::validation
