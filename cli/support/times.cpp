#include "support/times.h"

#include <strings.h>

#include <cmath>
#include <cstdlib>
#include <string>

#include "support/text.h"

namespace tare::cli {

std::optional<Nanoseconds> parse_time(std::string_view text, std::string_view bare_unit) {
  constexpr double second = 1e9, hour = 3600 * second, day = 24 * hour;
  constexpr std::pair<const char *, double> units[] = {{"ns nsec", 1},
                                                       {"us usec \u00b5s \u03bcs", 1e3},
                                                       {"ms msec", 1e6},
                                                       {"s sec secs second seconds", second},
                                                       {"min mins minute minutes", 60 * second},
                                                       {"h hr hour hours", hour},
                                                       {"d day days", day}};
  const std::string whole(text);
  char *end = nullptr;
  const double number = std::strtod(whole.c_str(), &end);
  const std::string unit(trim(end).empty() ? bare_unit : trim(end));
  for (const auto &[names, scale] : units) {
    const double ns = number * scale;
    for (const std::string_view name : split(names, ' ')) {
      if (strcasecmp(std::string(name).c_str(), unit.c_str()) == 0 && ns >= 1 && ns <= 365 * day)
        return Nanoseconds(std::llround(ns));
    }
  }
  return std::nullopt;
}

}  // namespace tare::cli
