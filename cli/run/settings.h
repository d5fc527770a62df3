// The values of the variables that `tare run` sets.
#pragma once

#include <string>
#include <vector>

namespace tare::cli::launch {

// The lists joined, or else TARE_EVENTS, and then the metrics of -M. Empty leaves the choice to the
// library.
std::string chosen_events(const std::vector<std::string> &lists,
                          const std::vector<std::string> &metric_lists);

// Throws if every name is unknown. An event that this machine cannot count passes,
// as a rank's machine may.
void check_events(const std::string &events);

// Makes the folder if need be, and gives its absolute path. Throws unless it can be written to.
std::string prepare_folder(const std::string &folder);

// The time, for people, and random digits, for runs that start together.
std::string new_run_id();

}  // namespace tare::cli::launch
