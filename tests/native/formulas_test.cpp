// Formulas, over software events.
#include <cmath>

#include "software_test.h"
#include "support/catalog.h"

namespace support {
namespace {

using Formulas = SoftwareTest;

std::vector<tare_detail> after_touching_pages(const Set &set, int expected_result) {
  EXPECT_OK(tare_start(set));
  touch_pages(kPages);
  EXPECT_EQ(tare_stop(set, nullptr), expected_result) << tare_last_error();
  return set.details();
}

TEST_F(Formulas, AnIntegerOneIsExactBeyondADoublesDigits) {
  const Set set("faults, a = 2 * faults + 3 * (faults - 1), b = faults * 1000000000000000 + 1");
  const auto details = after_touching_pages(set, 0);
  EXPECT_THAT(details[0].value, FaultsOf(kPages));
  EXPECT_EQ(details[1].value, 5 * details[0].value - 3);
  EXPECT_EQ(details[2].value, details[0].value * 1'000'000'000'000'000 + 1);
}

TEST_F(Formulas, AFractionIsRoundedAndFlagged) {
  const Set set("a = 2 * faults / (3 * faults), b = faults / faults");
  const auto details = after_touching_pages(set, TARE_SOME_ROUNDED);
  EXPECT_DOUBLE_EQ(details[0].real, 2.0 / 3);
  EXPECT_EQ(details[0].value, 1);
  EXPECT_EQ(details[0].status, TARE_EXACT);
  EXPECT_EQ(details[1].real, 1);
}

TEST_F(Formulas, DivisionByZeroAndOverflowAreMissing) {
  const Set set("a = faults / (faults - faults), b = faults * 1e18, c = 0 * (faults / 0), faults");
  const auto details = after_touching_pages(set, TARE_SOME_NOT_COUNTED);
  for (size_t i = 0; i < 3; i++) {
    EXPECT_EQ(details[i].value, TARE_MISSING);
    EXPECT_TRUE(std::isnan(details[i].real));
  }
  EXPECT_TRUE(mentions(details[0].cause, {"zero"}));
  EXPECT_TRUE(mentions(details[1].cause, {"too large"}));
  EXPECT_THAT(details[3].value, FaultsOf(kPages));
}

TEST_F(Formulas, AMinusThatWasTakenForAHyphenIsExplained) {
  EXPECT_TRUE(fails_with(Set("x = faults / (faults-faults)").opened(), EINVAL,
                         {"\"faults-faults\"", "spaces around the minus"}));
}

TEST_F(Formulas, ADifferenceOfCountsIsNeverNegativeAndSaysSo) {
  const Set set("a = major-faults - page-faults");
  const auto details = after_touching_pages(set, TARE_SOME_ESTIMATED);
  EXPECT_EQ(details[0].value, 0);
  EXPECT_TRUE(mentions(details[0].cause, {"below zero"}));
}

TEST_F(Formulas, OperandsShareACounterAndRepeatedNamesDoNot) {
  const size_t before = descriptors().size();
  const Set shared("a = cpu-clock + cpu-clock, cpu-clock, b = cpu-clock / cs");
  EXPECT_EQ(descriptors().size(), before + 2);
  const Set repeated("cpu-clock,cpu-clock");
  EXPECT_EQ(descriptors().size(), before + 4);
}

TEST_F(Formulas, SecondsPassWhileTheThreadSleeps) {
  const Set set("seconds,duration_time,task-clock,busy = task-clock / duration_time");
  ASSERT_OK(tare_start(set));
  usleep(50'000);
  ASSERT_EQ(tare_stop(set, nullptr), TARE_SOME_ROUNDED);
  const auto details = set.details();
  EXPECT_GE(details[0].real, 0.05);
  EXPECT_STREQ(details[0].unit, "s");
  EXPECT_DOUBLE_EQ(details[0].real * 1e9, details[1].real);
  EXPECT_DOUBLE_EQ(details[3].real, details[2].real / details[1].real);
  EXPECT_LT(details[3].real, 0.5);
  EXPECT_EQ(set.detail(1).value, details[1].value) << "a stopped set's time stands still";
}

TEST_F(Formulas, AccumulatingKeepsFractionsAndRefusesRatios) {
  const Set set("faults, a = faults / 1000, b = faults / faults");
  Values totals(3);
  ASSERT_OK(tare_start(set));
  for (int i = 0; i < 30; i++) {
    touch_pages(100);
    ASSERT_EQ(tare_accumulate(set, totals.data()), TARE_SOME_ROUNDED | TARE_SOME_NOT_COUNTED);
  }
  EXPECT_NEAR(totals[1], totals[0] / 1000.0, 0.501);
  EXPECT_GE(totals[1], 3);
  EXPECT_EQ(totals[2], TARE_MISSING);
}

TEST_F(Formulas, ModifiersReachOperandsThatHaveNone) {
  EXPECT_EQ(encoding_of("{x = faults + minor-faults:u + \"software/config=6,config1=0/\"}:k"),
            "1:2:k 1:5:u 1:6:k");
}

TEST_F(Formulas, BrokenOnesAreRefusedWithThePlace) {
  EXPECT_TRUE(
      fails_with(Set("x = faults + * 2").opened(), EINVAL, {"expected a name", "at \"* 2\""}));
  EXPECT_TRUE(fails_with(Set("x = (faults").opened(), EINVAL, {"\")\"", "at the end"}));
  EXPECT_TRUE(fails_with(Set("x = 1 + 2").opened(), EINVAL, {"counts nothing"}));
  EXPECT_TRUE(
      fails_with(Set("x = fautls / 2").opened(), EINVAL, {"\"fautls\"", "Did you mean faults"}));
  EXPECT_TRUE(fails_with(Set("x = " + std::string(5000, '(')).opened(), EINVAL, {"32 deep"}));
  EXPECT_TRUE(fails_with(Set("faults / cs").opened(), EINVAL, {"ratio = "}));
}

}  // namespace
}  // namespace support
