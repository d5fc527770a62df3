// What an event counts, as far as its name tells. A recording keeps no more of it.
#pragma once

#include <string>

namespace tare::cli::profile {

bool counts_cycles(const std::string &event);
bool counts_instructions(const std::string &event);
bool counts_page_faults(const std::string &event);

// For an event of a counter set, which counts user mode alone unless its name says otherwise.
bool counts_user_mode(const std::string &event);
bool counts_kernel_mode(const std::string &event);

}  // namespace tare::cli::profile
