// What a view chooses from a report. Text, JSON and CSV all show this.
#pragma once

#include <string>
#include <vector>

#include "report/load.h"
#include "report/metrics.h"
#include "report/spread.h"

namespace tare::cli::report {

struct Selection {
  std::vector<std::string> events;   // lists of events or metrics; all if there are none
  std::vector<std::string> metrics;  // lists of groups, metrics or formulas
  bool with_other_metrics = false;   // beside those, as if none were named
};

// The report must outlast it. Throws an Error for a name that is not known.
struct Contents {
  Contents(const Report &report, const Selection &selection);

  std::vector<size_t> events;
  std::vector<Metric> metrics;
  Spreads spreads;
  std::vector<std::string> notes;
};

}  // namespace tare::cli::report
