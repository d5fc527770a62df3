#pragma once

#include <tare/machine.h>

#include <string_view>

#include "doctor/validation/results.h"

namespace tare::cli::validation {

// Whether the library refuses a name because it has tried it in this guest, and nothing counted.
inline bool stays_at_zero(std::string_view cause) {
  return cause.find("stays at zero") != std::string_view::npos;
}

// Tries each preset on each type of core, and shows its progress on a terminal.
Validation validate(const tare_machine &machine, bool with_read_costs);

}  // namespace tare::cli::validation
