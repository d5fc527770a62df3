// What was counted for a request, between its marks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profile/requests/pairing.h"

namespace tare::cli::profile {

// One for each of Capture::counted_events; nothing unless it was counted for all of the request.
using Counts = std::vector<std::optional<int64_t>>;

Counts counts_of(const Capture &capture, const Request &request);

struct UsualCount {
  double median;
  double high;  // the 99th percentile

  bool is_passed_by(int64_t count) const;
};
using UsualCounts = std::vector<std::optional<UsualCount>>;

UsualCounts usual_counts_of(const Capture &capture, const std::vector<const Request *> &usual);

// The indexes of the events of which a request has clearly more than the usual one.
std::vector<size_t> risen_events(const Counts &own, const UsualCounts &usual);

}  // namespace tare::cli::profile
