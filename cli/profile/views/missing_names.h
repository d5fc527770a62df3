// Why some of a binary's functions have no names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/names/profile.h"

namespace tare::cli::profile {

struct MissingNames {
  Index binary;
  Identity identity;
  std::string short_name;
  std::string problem;  // empty if it is stripped
};

// Nothing if there is nothing to be done about it.
std::optional<MissingNames> why_names_are_missing(const Profile &profile, Index binary);

// A sentence for each reason, however many files it is true of. They may be of several recordings.
std::vector<std::string> notes_on(const std::vector<MissingNames> &binaries);

}  // namespace tare::cli::profile
