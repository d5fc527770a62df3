#pragma once

#include "profile/names/symbol_table.h"

namespace tare::cli::profile {

// The running kernel's code. Empty if this user may not see addresses. Modules come and go, so
// theirs are of use only while a recording is made.
SymbolTable kernel_functions(bool with_modules);

}  // namespace tare::cli::profile
