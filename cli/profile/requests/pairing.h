// Pairs begins with ends. It reads threads' edges, so it does not matter what made them. Where no
// pair is whole, the tags in samples make the requests.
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
  std::vector<const Sample *> tagged_samples, tagged_faults;  // those not tied to it by time

  // The sum of those samples' periods.
  uint64_t tagged_weight() const;
};

struct Pairing {
  std::vector<Segment> segments;  // which the requests point to
  std::vector<Request> requests;
  bool by_tag = false;
  uint64_t incomplete = 0;  // left out, since an edge of theirs is missing
};

Pairing pair_edges(const Capture &capture);

}  // namespace tare::cli::profile
