#include "profile/requests/requests.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tare::cli::profile {
namespace {

uint64_t next_bound(uint64_t bound) {
  if (bound > UINT64_MAX / 5) return UINT64_MAX;
  uint64_t leading = bound;
  while (leading >= 10) leading /= 10;
  return leading == 0 ? 1 : leading == 2 ? bound / 2 * 5 : bound * 2;
}

}  // namespace

Requests::Requests(const Capture &capture) {
  Pairing pairing = pair_edges(capture);
  segments_ = std::move(pairing.segments);
  slowest_first = std::move(pairing.requests);
  by_tag = pairing.by_tag;
  incomplete = pairing.incomplete;
  if (by_tag) {
    std::stable_sort(
        slowest_first.begin(), slowest_first.end(),
        [](const Request &a, const Request &b) { return a.tagged_weight() > b.tagged_weight(); });
  } else {
    std::sort(slowest_first.begin(), slowest_first.end(), [](const Request &a, const Request &b) {
      return a.length() != b.length() ? a.length() > b.length() : a.start < b.start;
    });
  }
}

uint64_t Requests::latency_at(double percentile) const {
  const size_t count = slowest_first.size();
  constexpr double rounding_slack = 1e-6;
  const auto rank =
      static_cast<size_t>(std::max(1.0, std::ceil(percentile * count / 100 - rounding_slack)));
  return slowest_first[count - rank].length();
}

std::vector<int> threads_of(const Capture &capture, const Request &request) {
  std::vector<int> tids;
  for (const Segment *segment : request.segments) {
    const int tid = capture.threads[segment->thread].tid;
    if (std::find(tids.begin(), tids.end(), tid) == tids.end()) tids.push_back(tid);
  }
  return tids;
}

std::vector<Bucket> latency_histogram(const Requests &requests) {
  std::vector<Bucket> buckets;
  Bucket bucket{0, 1, 0};
  for (auto each = requests.slowest_first.rbegin(); each != requests.slowest_first.rend(); ++each) {
    while (each->length() >= bucket.below_ns && bucket.below_ns != UINT64_MAX) {
      if (bucket.requests || !buckets.empty()) buckets.push_back(bucket);
      bucket = {bucket.below_ns, next_bound(bucket.below_ns), 0};
    }
    bucket.requests++;
  }
  if (bucket.requests) buckets.push_back(bucket);
  return buckets;
}

}  // namespace tare::cli::profile
