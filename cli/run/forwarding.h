#pragma once

#include <string>
#include <vector>

#include "support/child.h"

namespace tare::cli::launch {

// Sees to it that the variables in `environment` reach ranks on other hosts, by adding to the
// command or to `environment`. Only Open MPI needs this: MPICH and Slurm pass everything on.
void forward_to_ranks(std::vector<std::string> &command, Child::Environment &environment);

}  // namespace tare::cli::launch
