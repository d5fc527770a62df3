// The -o of `tare record`, in which %r is the rank, %p the process, %h the host and %% a %.
#pragma once

#include <cstdint>
#include <string>

namespace tare::cli::sampling {

// This process's rank if a launcher started others too, or else -1.
int rank_among_several();

std::string default_path_pattern();
bool names_the_process(const std::string &pattern);
std::string fill_in_path(const std::string &pattern, int64_t pid);

}  // namespace tare::cli::sampling
