#pragma once

#include <string>
#include <vector>

#include "support/child.h"

namespace tare::cli::launch {

// With every link followed. Empty if there is no such program.
std::string real_program(const std::string &program);

// Sees to it that the variables in `environment` reach ranks on other hosts, by adding to the
// command or to `environment`. Only Open MPI needs this: MPICH and Slurm pass everything on.
void forward_to_ranks(std::vector<std::string> &command, Child::Environment &environment);

}  // namespace tare::cli::launch
