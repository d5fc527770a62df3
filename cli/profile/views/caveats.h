#pragma once

#include <string>
#include <vector>

#include "profile/names/profile.h"
#include "profile/requests/requests.h"
#include "profile/views/whole.h"

namespace tare::cli::profile {

// What the recording could not see, or what can no longer be named, as sentences.
std::vector<std::string> caveats_on(const Profile &profile);
// The same, and what shares of the samples leave out.
std::vector<std::string> caveats_on(const Profile &profile, const Whole &whole);
std::vector<std::string> caveats_on(const Profile &profile, const Requests &requests);

}  // namespace tare::cli::profile
