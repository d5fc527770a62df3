#pragma once

#include <vector>

#include "profile/names/symbol_table.h"

namespace tare::cli::profile {

// From .gnu_debugdata, the compressed symbol table that Fedora and its kin leave in stripped files.
std::vector<Symbol> packed_functions(const ElfFile &file);

}  // namespace tare::cli::profile
