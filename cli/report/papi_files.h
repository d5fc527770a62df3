// Reads the files in a papi_hl_output folder, whether the drop-in or PAPI wrote them.
#pragma once

#include <deque>
#include <string>

#include "report/record.h"

namespace tare::cli::report {

// A record together with what it points to.
struct OwnedRecord {
  Record record;
  std::deque<std::string> strings;
  std::deque<tare_region_value> values;

  OwnedRecord() = default;
  OwnedRecord(const OwnedRecord &) = delete;
  OwnedRecord &operator=(const OwnedRecord &) = delete;

  const char *keep(std::string text) { return strings.emplace_back(std::move(text)).c_str(); }
};

bool is_papi_file(const std::string &path);

// These throw an Error that gives the cause. The first reads no more than it must.
Process papi_process(const std::string &path);
void read_papi_file(const Process &process, OwnedRecord &into);

}  // namespace tare::cli::report
