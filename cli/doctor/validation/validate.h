#pragma once

#include <tare/machine.h>

#include <string_view>

#include "doctor/validation/results.h"

namespace tare::cli::validation {

// Whether the library refused an event because it tried it in this virtual machine, and the count
// stayed at zero.
inline bool stays_at_zero(std::string_view cause) {
  return cause.find("stays at zero") != std::string_view::npos;
}

// Tries each preset on each type of core, and shows its progress on a terminal.
Validation validate(const tare_machine &machine, bool with_read_costs);

}  // namespace tare::cli::validation
