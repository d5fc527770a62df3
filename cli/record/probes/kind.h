// The argument of the begin that gives a request its kind.
#pragma once

#include <tare/sample.h>

#include <cstdint>
#include <string>
#include <vector>

#include "record/probes/site.h"

namespace tare::cli::probes {

struct KindSource {
  tare_probe_kind type = TARE_PROBE_NO_KIND;
  size_t argument = 0;  // from 1
  // Each offset follows a pointer: the next value is read at the present value plus the offset.
  std::vector<int64_t> offsets;
  int bits = 0;  // of a number, if the user gave them
};

// As in "arg2", "arg2:64" and "arg1@88@0:text". Throws a UsageError.
KindSource parse_kind(const std::string &typed);

// Where a function has its arguments at its entry, in the syntax of a static probe's note.
std::vector<std::string> entry_arguments(int machine);

// The kind at this site, in the language of the kernel's uprobe_events; empty if there is none.
std::string kind_fetch(const KindSource &kind, const Site &begin, int machine);

}  // namespace tare::cli::probes
