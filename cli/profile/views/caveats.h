#pragma once

#include <string>
#include <vector>

#include "profile/names/profile.h"
#include "profile/requests/requests.h"
#include "profile/views/mentions.h"
#include "profile/views/whole.h"

namespace tare::cli::profile {

// What the recording could not see, and why functions that were shown have no names, as sentences.
// The first adds what shares of the samples leave out.
std::vector<std::string> caveats_on(const Profile &profile, const Whole &whole,
                                    const Mentions &mentions);
std::vector<std::string> caveats_on(const Profile &profile, const Requests &requests,
                                    const Mentions &mentions);
// For a view that has no samples or causes.
std::vector<std::string> caveats_on_latencies(const Profile &profile, const Requests &requests);

}  // namespace tare::cli::profile
