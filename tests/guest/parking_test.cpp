// Stopped sets whose counters run on.
#include "hardware_test.h"

namespace support {
namespace {

using Parking = FastPathTest;

TEST_F(Parking, AThreadParksAtMostOneSet) {
  const Set first("instructions"), second("instructions"), third("instructions");
  EXPECT_EQ(advancing_descriptors(), 0);
  for (const Set *set : {&first, &second, &third}) ASSERT_OK(tare_start(*set));
  EXPECT_EQ(advancing_descriptors(), 3);
  for (const Set *set : {&first, &second, &third}) set->stop();
  EXPECT_EQ(advancing_descriptors(), 1);
}

TEST_F(Parking, TheFlagGivesTheHardwareBack) {
  const Set set("instructions", TARE_NO_PARKING);
  exact_counts_of_loop(set, kMillion);
  EXPECT_EQ(advancing_descriptors(), 0);
}

TEST_F(Parking, TheEnvironmentGivesTheHardwareBack) {
  in_child([] {
    setenv("TARE_STOP", "disable", 1);
    const Set set("instructions");
    exact_counts_of_loop(set, kMillion);
    EXPECT_EQ(advancing_descriptors(), 0);
  });
}

TEST_F(Parking, AParkedSetCostsAnotherNoExactness) {
  const std::string full = copies("instructions", free_counters());
  const Set first(full);
  exact_counts_of_loop(first, kMillion);
  const Set second(full), inherited(full, in_scope(TARE_SCOPE_INHERIT));
  for (const Set *set : {&second, &first, &inherited, &second, &first})
    EXPECT_THAT(exact_counts_of_loop(*set, 20 * kMillion),
                testing::Each(LoopOf(20 * kMillion, kAssertions)));
}

TEST_F(Parking, ASetStoppedBesideARunningOneDoesNotKeepItOffThePmu) {
  const std::string full = copies("instructions", free_counters());
  const Set running(full), stopped(full);
  ASSERT_GE(tare_start(running), 0);
  ASSERT_GE(measure_loop(stopped, 20 * kMillion).result, 0);
  nap();
  ASSERT_GE(tare_reset(running), 0);
  spin(20 * kMillion);
  EXPECT_THAT(running.stop(), testing::Each(LoopOf(20 * kMillion, kAssertions)));
}

TEST_F(Parking, ASetPutAwayKeepsItsCounts) {
  const Set first("instructions"), second("instructions");
  const Values last = exact_counts_of_loop(first, kMillion);
  exact_counts_of_loop(second, 2 * kMillion);
  EXPECT_EQ(first.read(), last);
}

}  // namespace
}  // namespace support
