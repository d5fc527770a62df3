// The instructions at which a call of a function begins and ends. The kernel's return probes are
// of no use: they rewrite return addresses, which breaks stacks, exceptions and longjmp.
#pragma once

#include "record/probes/program.h"
#include "record/probes/site.h"

namespace tare::cli::probes {

// Throws if the function cannot be probed safely, or its calls could not be told rightly.
Sites function_sites(const Program &program, const Function &function);

}  // namespace tare::cli::probes
