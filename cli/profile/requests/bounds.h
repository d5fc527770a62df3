#pragma once

namespace tare::cli::profile {

// The least and the most that a quantity can be.
struct Bounds {
  double least = 0, most = 0;

  double middle() const { return (least + most) / 2; }
  double width() const { return most - least; }
  Bounds &operator+=(Bounds other) { return *this = {least + other.least, most + other.most}; }
};

}  // namespace tare::cli::profile
