#include "profile/views/estimate.h"

#include <algorithm>
#include <cmath>

namespace tare::cli::profile {

void Estimate::add(uint64_t sample_weight) {
  samples++;
  weight += sample_weight;
  squares += static_cast<double>(sample_weight) * sample_weight;
}

Estimate &Estimate::operator+=(const Estimate &other) {
  samples += other.samples;
  weight += other.weight;
  squares += other.squares;
  return *this;
}

double g_statistic(Observation a, Observation b) {
  if (a.weight_per_sample <= 0 || b.weight_per_sample <= 0 || a.extent <= 0 || b.extent <= 0)
    return 0;
  const double rate = (a.weight / a.weight_per_sample + b.weight / b.weight_per_sample) /
                      (a.extent / a.weight_per_sample + b.extent / b.weight_per_sample);
  double sum = 0;
  for (const Observation &each : {a, b}) {
    if (each.weight > 0)
      sum += each.weight / each.weight_per_sample * std::log(each.weight / (rate * each.extent));
  }
  return 2 * sum;
}

double critical_value(size_t comparisons) {
  constexpr double odds = 20;
  return 2 * std::log(odds * std::max<size_t>(comparisons, 1));
}

}  // namespace tare::cli::profile
