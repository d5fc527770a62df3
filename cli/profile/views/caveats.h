#pragma once

#include <string>
#include <vector>

#include "profile/names/profile.h"
#include "profile/requests/requests.h"
#include "profile/views/mentions.h"
#include "profile/views/sample_total.h"

namespace tare::cli::profile {

// Sentences on what the recording could not see, and on why some of the functions shown have no
// names. The first also says what the samples' percentages leave out.
std::vector<std::string> caveats_on(const Profile &profile, const SampleTotal &whole,
                                    const Mentions &mentions);
std::vector<std::string> caveats_on(const Profile &profile, const Requests &requests,
                                    const Mentions &mentions);
// For a view that has no samples or causes.
std::vector<std::string> caveats_on_latencies(const Profile &profile, const Requests &requests);

}  // namespace tare::cli::profile
