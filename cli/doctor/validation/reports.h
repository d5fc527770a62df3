#pragma once

#include <tare/machine.h>

#include <string>

#include "doctor/validation/results.h"

namespace tare::cli::validation {

// A row for each preset, and for each check that did not pass; or for every check.
std::string as_text(const Validation &validation, const tare_machine &machine, bool every_check);

// It is meant to be sent to strangers, so it says nothing about the user or which machine this is.
std::string as_json(const Validation &validation, const tare_machine &machine);

}  // namespace tare::cli::validation
