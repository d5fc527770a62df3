// Whole requests, ranked, and the distribution of their latencies.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/requests/pairing.h"

namespace tare::cli::profile {

// Some requests: by latency, or with Requests::by_tag by the weight of their samples.
struct Ranking {
  std::vector<const Request *> slowest_first;

  // The percentile by nearest rank, so it is always the latency of a real request. Do not call it
  // with `by_tag`.
  uint64_t latency_at(double percentile) const;
};

struct KindOfRequests : Ranking {
  Index kind = none;  // for those that were given none
  uint64_t total_ns = 0;
};

class Requests {
 public:
  explicit Requests(const Capture &capture);
  Requests(const Requests &) = delete;
  Requests &operator=(const Requests &) = delete;

  Ranking all;
  std::vector<KindOfRequests> kinds;  // the most time first; empty if no request has a kind
  bool by_tag = false;
  uint64_t incomplete = 0;  // requests that were left out for a missing edge

  // Those of incomplete requests too.
  const std::vector<Segment> &segments() const { return segments_; }

 private:
  void sort_into_kinds(size_t kind_count);

  std::vector<Segment> segments_;
  std::vector<Request> requests_;
};

// From 1, for the quickest of `count`.
size_t nearest_rank(double percentile, size_t count);

std::string kind_name(const Capture &capture, Index kind);

// Finds a kind by its name, by the start of its name in any case, or by a probe's text that would
// be of that kind. If that fails, throws an Error that lists the kinds.
const KindOfRequests &find_kind(const Capture &capture, const Requests &requests,
                                const std::string &typed);

// Their ids, in the order in which they first worked on it.
std::vector<int> threads_of(const Capture &capture, const Request &request);

// The part of a wait that lies in a request.
struct WaitInRequest : Interval {
  const Wait *wait;
  int tid;
};

// The longest first.
std::vector<WaitInRequest> waits_of(const Capture &capture, const Request &request);

struct Bucket {
  uint64_t from_ns, below_ns, requests;
};

// Bounds go 1, 2, 5, 10, from the quickest request to the slowest.
std::vector<Bucket> latency_histogram(const Ranking &requests);

}  // namespace tare::cli::profile
