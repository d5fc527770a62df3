// Reads the files in a papi_hl_output folder, whether the drop-in or PAPI wrote them.
#pragma once

#include <string>

#include "report/owned_record.h"

namespace tare::cli::report {

bool is_papi_file(const std::string &path);

// These throw an Error that gives the cause. The first reads no more than it must.
Process papi_process(const std::string &path);
void read_papi_file(const Process &process, OwnedRecord &into);

}  // namespace tare::cli::report
