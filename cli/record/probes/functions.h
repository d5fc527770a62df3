// From the FUNCTION that a user typed to the one function that it means.
#pragma once

#include <string>
#include <vector>

#include "record/probes/program.h"

namespace tare::cli::probes {

// `typed` is a symbol, an address, or a demangled name, whose parameters and outer scopes may be
// left out. Throws unless that is one function, which calls enter at its start.
Function find_function(const Program &program, const std::string &typed);

// The symbols of the other copies that the compiler made of it, each for some of its calls.
std::vector<std::string> copies_of(const Program &program, const Function &function);

// Whether it is a copy from which the compiler may have dropped arguments.
bool has_changed_arguments(const Function &function);

}  // namespace tare::cli::probes
