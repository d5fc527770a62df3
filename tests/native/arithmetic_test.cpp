// The library's own arithmetic, against libm's.
#include "support/arithmetic.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace {

// Whole numbers, halves and powers of two, with their neighbours, of both signs.
std::vector<double> edges() {
  std::vector<double> numbers;
  for (int exponent = -60; exponent < 63; exponent++)
    for (const double offset : {0.0, 0.25, 0.5, 1.0, 1.5}) {
      const double x = std::ldexp(1, exponent) + offset;
      for (const double near : {std::nextafter(x, 0), x, std::nextafter(x, DBL_MAX)})
        numbers.insert(numbers.end(), {near, -near});
    }
  numbers.insert(numbers.end(), {0, std::nextafter(0x1p63, 0), -0x1p63});
  return numbers;
}

TEST(Arithmetic, RoundsExactlyAsLibmDoes) {
  for (const double x : edges()) {
    EXPECT_EQ(nearest_whole(x), std::llround(x)) << x;
    EXPECT_EQ(rounded_up(x), std::ceil(x)) << x;
  }
  for (const double x : {0x1p63, -0x1p64, HUGE_VAL, std::nan("")})
    EXPECT_EQ(nearest_whole(x), INT64_MIN) << x;
}

TEST(Arithmetic, ANanGivesWayToANumber) {
  for (const double other : {1.0, std::nan("")}) {
    EXPECT_EQ(larger(2, other), 2);
    EXPECT_EQ(larger(other, 2), 2);
    EXPECT_EQ(smaller(-2, other), -2);
    EXPECT_EQ(smaller(other, -2), -2);
  }
}

TEST(Arithmetic, RootsAndDecayAreCloseToLibms) {
  for (const double x : edges()) {
    EXPECT_DOUBLE_EQ(square_root(std::fabs(x)), std::sqrt(std::fabs(x))) << x;
    if (x > -700) {
      EXPECT_NEAR(decay(x), std::exp(-x), std::exp(-x) * 1e-10) << x;
    }
  }
  EXPECT_DOUBLE_EQ(square_root(DBL_MAX), std::sqrt(DBL_MAX));
}

}  // namespace
