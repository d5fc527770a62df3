// Makes requests by pairing each begin with its end, whether they come from marks or from probes.
// If no pair is complete, the requests are made from the tags in samples instead.
#pragma once

#include <cstdint>
#include <vector>

#include "profile/load/capture.h"

namespace tare::cli::profile {

// A stretch of one thread's time between two edges of a request.
struct Segment : Interval {
  enum class Closing : uint8_t { end, pause, unknown };

  const Edge *opening;
  Index thread;
  bool resumed;
  Closing closing;
};

struct Request : Interval {
  uint64_t id;
  int pid;
  Index kind;                             // the last that it was given, or `none`
  std::vector<const Segment *> segments;  // none if it is known only by its tag
  // Samples that belong to it by their tag, and not by their time.
  std::vector<const Sample *> tagged_samples, tagged_faults;

  // The sum of those samples' periods.
  uint64_t tagged_weight() const;
};

struct Pairing {
  std::vector<Segment> segments;  // which the requests point to
  std::vector<Request> requests;
  bool by_tag = false;
  uint64_t incomplete = 0;  // requests that were left out for a missing edge
};

Pairing pair_edges(const Capture &capture);

}  // namespace tare::cli::profile
