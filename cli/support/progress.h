// How far a long run has come, and whether the user has had enough of it.
#pragma once

#include <string>

namespace tare::cli {

// From here on the first SIGINT or SIGTERM is only noted. A second one ends the process.
void catch_interruptions();

// The signal that was noted, or 0.
int interruption();

// Shown on a terminal, once the run has lasted a second. `share` is of this step, from 0 to 1.
void show_progress(const std::string &step, double share);
void clear_progress();

}  // namespace tare::cli
