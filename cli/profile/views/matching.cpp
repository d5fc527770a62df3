#include "profile/views/matching.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cmath>

#include "profile/requests/bounds.h"
#include "profile/requests/requests.h"
#include "support/errors.h"

namespace tare::cli::profile {
namespace {

// How many requests lie below a percentile is binomial, whatever their distribution.
Bounds confidence_interval(const std::vector<uint64_t> &sorted, double percentile) {
  const double share = percentile / 100, count = static_cast<double>(sorted.size());
  const double margin = 2 * std::sqrt(count * share * (1 - share));
  const double low = std::floor(count * share - margin),
               high = std::ceil(count * share + margin) + 1;
  return {low < 1 ? 0 : static_cast<double>(sorted[static_cast<size_t>(low) - 1]),
          high > count ? INFINITY : static_cast<double>(sorted[static_cast<size_t>(high) - 1])};
}

}  // namespace

SampledEvent::SampledEvent(std::string own_path, const Recording &recording)
    : path(std::move(own_path)),
      event(recording.sampling().event),
      unit(recording.sampling().unit),
      has_kernel(recording.has(TARE_SAMPLE_KERNEL)) {}

void SampledEvent::require_same(const SampledEvent &other) const {
  if (strcasecmp(event.c_str(), other.event.c_str()) != 0 || unit != other.unit) {
    throw Error(
        fmt::format("\"{}\" sampled {}, and \"{}\" sampled {}, so their weights cannot be "
                    "compared. Record both "
                    "with the same -e.",
                    path, event, other.path, other.event));
  }
  if (has_kernel != other.has_kernel) {
    throw Error(fmt::format(
        "\"{}\" sampled the kernel and \"{}\" did not, so their weights cannot be compared. Record "
        "both with the same rights, or with --user-only.",
        has_kernel ? path : other.path, has_kernel ? other.path : path));
  }
}

std::string lasting_name(const std::string &function) {
  size_t end = function.find(" [clone .");
  for (const char *suffix : {".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", ".cold."}) {
    const size_t at = function.find(suffix), after = at + std::string_view(suffix).size();
    if (at != std::string::npos && function[after] >= '0' && function[after] <= '9')
      end = std::min(end, at);
  }
  constexpr std::string_view cold = ".cold";
  if (function.size() > cold.size() && function.rfind(cold) == function.size() - cold.size())
    end = std::min(end, function.size() - cold.size());
  return function.substr(0, end);
}

uint64_t Latencies::latency_at(double percentile) const {
  return ns[nearest_rank(percentile, ns.size()) - 1];
}

bool Latencies::differs_at(double percentile, const Latencies &other) const {
  const Bounds own = confidence_interval(ns, percentile);
  const Bounds others = confidence_interval(other.ns, percentile);
  return own.most < others.least || others.most < own.least;
}

}  // namespace tare::cli::profile
