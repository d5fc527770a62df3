#pragma once

#include <string>
#include <vector>

#include "profile/requests.h"

namespace tare::cli::profile {

// What the recording could not see, or what can no longer be named, as sentences.
std::vector<std::string> caveats_on(const Profile &profile);
std::vector<std::string> caveats_on(const Profile &profile, const Requests &requests);

}  // namespace tare::cli::profile
