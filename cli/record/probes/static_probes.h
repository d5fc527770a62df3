// The probes that <sys/sdt.h> puts into a program: a nop each, and a note that describes it.
#pragma once

#include <string>

#include "record/probes/program.h"
#include "record/probes/site.h"

namespace tare::cli::probes {

// Each is NAME or PROVIDER:NAME, in which "-" stands for "__". Throws unless each means one probe.
Sites static_sites(const Program &program, const std::string &begin, const std::string &end);

}  // namespace tare::cli::probes
