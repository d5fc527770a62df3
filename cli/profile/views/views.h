// The reports on a recording, to standard output.
#pragma once

#include <cstddef>

#include "profile/names/profile.h"
#include "profile/requests/requests.h"

namespace tare::cli::profile {

constexpr double shown_percentiles[] = {50, 90, 99, 99.9, 99.99};
// Of the functions in which a slow request has more samples than the usual one.
constexpr size_t shown_excess = 3;

void write_functions_text(const Profile &profile, size_t limit);
void write_functions_json(const Profile &profile, size_t limit);

// These show the requests of the kind `only`, or all if that is null.
void write_requests_text(const Profile &profile, const Requests &requests,
                         const KindOfRequests *only, bool distribution, size_t slowest);
void write_requests_json(const Profile &profile, const Requests &requests,
                         const KindOfRequests *only, size_t slowest);

}  // namespace tare::cli::profile
