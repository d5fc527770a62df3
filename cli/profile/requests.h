// Whole requests, put together from marks, or without any from the tags in samples.
#pragma once

#include <cstdint>
#include <vector>

#include "profile/profile.h"

namespace tare::cli::profile {

struct Request : Interval {
  uint64_t id;
  int pid;
  std::vector<const Segment *> segments;                      // none if it is known only by its tag
  std::vector<const Sample *> tagged_samples, tagged_faults;  // those not tied to it by time

  uint64_t tagged_weight() const;
};

struct Requests {
  explicit Requests(const Profile &profile);

  // By latency, or with `by_tag` by the weight of their samples.
  std::vector<Request> slowest_first;
  bool by_tag = false;
  uint64_t incomplete = 0;  // left out, since a mark of theirs is missing

  // By nearest rank, so always some request's own. Not with `by_tag`.
  uint64_t latency_at(double percentile) const;
};

// Their ids, in the order in which they first worked on it.
std::vector<int> threads_of(const Profile &profile, const Request &request);

struct Bucket {
  uint64_t from_ns, below_ns, requests;
};

// Bounds go 1, 2, 5, 10, from the quickest request to the slowest.
std::vector<Bucket> latency_histogram(const Requests &requests);

}  // namespace tare::cli::profile
