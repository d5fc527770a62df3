#pragma once

#include <string>

#include "profile/requests/requests.h"
#include "profile/views/mentions.h"

namespace tare::cli::profile {

// Indented lines on a request's longest waits: where each was, and who ended it or took the CPU.
std::string waits_text(const Profile &profile, const Request &request, Mentions &mentions);

}  // namespace tare::cli::profile
