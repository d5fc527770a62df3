// Figures and pictures of durations, for 80 columns of ASCII.
#pragma once

#include <string>
#include <vector>

#include "cost/distribution.h"

namespace tare::cli::cost {

// At most five characters: "13.9", "412", "1,411", "52k", "1.2M".
std::string short_figure(double number);

struct Box {
  std::string label;
  const Distribution *ns;
};

// From the minimum to the 99th percentile, on one logarithmic axis.
std::string box_plot(const std::vector<Box> &boxes);

std::string histogram_plot(const Distribution &ns);

}  // namespace tare::cli::cost
