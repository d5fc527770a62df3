// A record together with what it points to.
#pragma once

#include <deque>
#include <string>
#include <utility>

#include "report/record.h"

namespace tare::cli::report {

struct OwnedRecord {
  Record record;
  std::deque<std::string> strings;
  std::deque<tare_region_value> values;

  OwnedRecord() = default;
  OwnedRecord(const OwnedRecord &) = delete;
  OwnedRecord &operator=(const OwnedRecord &) = delete;

  const char *keep(std::string text) { return strings.emplace_back(std::move(text)).c_str(); }
};

}  // namespace tare::cli::report
