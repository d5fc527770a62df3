// What a recording holds, and what it cost.
#pragma once

#include <string>

#include "record/session.h"

namespace tare::cli::sampling {

std::string summary_text(const Session &session, const std::string &path, uint64_t bytes);
std::string summary_json(const Session &session, const std::string &path, uint64_t bytes);

}  // namespace tare::cli::sampling
