// What the reports in text share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/names/profile.h"
#include "support/table.h"

namespace tare::cli::profile {

std::string percent(double part, double whole);
std::string grouped(uint64_t count);
std::string weight_text(const Profile &profile, double weight);

Table heading_of(const Profile &profile);
void write_caveats(const std::vector<std::string> &notes);

}  // namespace tare::cli::profile
