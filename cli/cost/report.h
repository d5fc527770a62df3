#pragma once

#include <string>

#include "cost/study.h"

namespace tare::cli::cost {

std::string as_text(const Study &study);
std::string as_json(const Study &study);

}  // namespace tare::cli::cost
