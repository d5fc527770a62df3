// What recordings must have in common to be set side by side, and which functions are the same.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/names/profile.h"

namespace tare::cli::profile {

struct SampledEvent {
  SampledEvent(std::string own_path, const Recording &recording);

  // Throws an Error unless their weights mean the same.
  void require_same(const SampledEvent &other) const;

  std::string path, event, unit;
  bool has_kernel;
};

// Without the suffixes of a compiler's copies, such as ".isra.0", which change between builds.
std::string lasting_name(const std::string &function);

// Those of some requests, which may be of several recordings.
struct Latencies {
  std::vector<uint64_t> ns;  // in rising order, before either of these is asked

  uint64_t latency_at(double percentile) const;
  // Whether the two percentiles' 95% confidence intervals lie apart.
  bool differs_at(double percentile, const Latencies &other) const;
};

}  // namespace tare::cli::profile
