// From -e, -M, -d and -n to entries of the library's catalog.
#pragma once

#include <string>

#include "stat/request.h"
#include "support/catalog.h"

namespace tare::cli::totals {

// All that the request names, or the default events. It may be empty only with -n.
std::string whole_list(const Request &request);

// An entry for each name, and for each tracepoint of a glob. Throws if a name is unknown.
Catalog encode(const std::string &list, bool with_kernel);

}  // namespace tare::cli::totals
