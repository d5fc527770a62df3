// How much one program's value differs from another's, and how surely.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

namespace tare::cli::inference {

// In percent. It is infinite for a rise from 0.
inline double percent_change(double from, double to) {
  if (from == to) return 0;
  if (std::isinf(from)) return -100;
  return from == 0 ? std::copysign(HUGE_VAL, to) : (to - from) * 100 / std::abs(from);
}

// The values may be infinite. There must be one.
inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const double lower = values[(values.size() - 1) / 2], upper = values[values.size() / 2];
  return std::isinf(lower) ? lower : lower / 2 + upper / 2;
}

// All in percent. An end that the runs do not bound is infinite.
struct Change {
  std::optional<double> percent;  // the best estimate, unless too few values are known
  double low = -HUGE_VAL;
  double high = HUGE_VAL;

  bool has_interval() const { return low != -HUGE_VAL || high != HUGE_VAL; }
  bool is_clear() const { return low > 0 || high < 0; }
};

// Rounded up to two digits, as a forecast deserves no more.
inline uint64_t round_forecast(double count) {
  const double step = std::pow(10, std::max(0.0, std::floor(std::log10(count)) - 1));
  return static_cast<uint64_t>(std::ceil(count / step) * step);
}

}  // namespace tare::cli::inference
