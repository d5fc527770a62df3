// Whole requests, ranked, and the distribution of their latencies.
#pragma once

#include <cstdint>
#include <vector>

#include "profile/requests/pairing.h"

namespace tare::cli::profile {

class Requests {
 public:
  explicit Requests(const Capture &capture);
  Requests(const Requests &) = delete;
  Requests &operator=(const Requests &) = delete;

  // By latency, or with `by_tag` by the weight of their samples.
  std::vector<Request> slowest_first;
  bool by_tag = false;
  uint64_t incomplete = 0;  // left out, since an edge of theirs is missing

  // By nearest rank, so always some request's own. Not with `by_tag`.
  uint64_t latency_at(double percentile) const;

  // Those of incomplete requests too.
  const std::vector<Segment> &segments() const { return segments_; }

 private:
  std::vector<Segment> segments_;
};

// Their ids, in the order in which they first worked on it.
std::vector<int> threads_of(const Capture &capture, const Request &request);

struct Bucket {
  uint64_t from_ns, below_ns, requests;
};

// Bounds go 1, 2, 5, 10, from the quickest request to the slowest.
std::vector<Bucket> latency_histogram(const Requests &requests);

}  // namespace tare::cli::profile
