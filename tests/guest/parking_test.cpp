// Stopped sets whose counters run on.
#include "hardware_test.h"

namespace support {
namespace {

using Parking = OnCoreType<FastPathTest>;
EACH_CORE_TYPE(Parking);

// An event has a descriptor for each type of core.
int running_events() {
  const auto types = static_cast<int>(core_types().size());
  const int descriptors = advancing_descriptors();
  EXPECT_EQ(descriptors % types, 0);
  return descriptors / types;
}

TEST_P(Parking, AThreadParksAtMostOneSet) {
  const Set first("instructions"), second("instructions"), third("instructions");
  EXPECT_EQ(running_events(), 0);
  for (const Set *set : {&first, &second, &third}) ASSERT_OK(tare_start(*set));
  EXPECT_EQ(running_events(), 3);
  for (const Set *set : {&first, &second, &third}) set->stop();
  EXPECT_EQ(running_events(), 1);
}

void expect_no_parking(const Set &set) {
  for (const int64_t length : {2 * kMillion, kMillion}) {
    EXPECT_THAT(exact_counts_of_loop(set, length)[0], LoopOf(length, 2000));
    EXPECT_EQ(running_events(), 0);
  }
}

TEST_P(Parking, TheFlagGivesTheHardwareBack) {
  expect_no_parking(Set("instructions", TARE_NO_PARKING));
}

TEST_P(Parking, TheEnvironmentGivesTheHardwareBack) {
  in_child([] {
    setenv("TARE_STOP", "disable", 1);
    expect_no_parking(Set("instructions"));
  });
}

TEST_P(Parking, ALargeSetParksOnlyWhileItIsRestartedQuickly) {
  if (!is_emulated()) GTEST_SKIP() << "this relies on the emulator's even pace";
  const Set set("cycles,instructions,instructions,instructions");
  const auto measure = [&](int times) {
    while (times-- > 0) EXPECT_THAT(exact_counts_of_loop(set, 2000)[1], LoopOf(2000, 2000));
  };
  measure(1);
  EXPECT_EQ(running_events(), 0);
  measure(2);
  EXPECT_EQ(running_events(), 4);
  usleep(20'000);
  measure(1);
  EXPECT_EQ(running_events(), 0);
}

TEST_P(Parking, AParkedSetCostsAnotherNoExactness) {
  const std::string full = copies("instructions", free_counters());
  const Set first(full);
  exact_counts_of_loop(first, kMillion);
  const Set second(full), inherited(full, in_scope(TARE_SCOPE_INHERIT));
  for (const Set *set : {&second, &first, &inherited, &second, &first})
    EXPECT_THAT(exact_counts_of_loop(*set, 20 * kMillion),
                testing::Each(LoopOf(20 * kMillion, kAssertions)));
}

TEST_P(Parking, ASetStoppedBesideARunningOneDoesNotKeepItOffThePmu) {
  const std::string full = copies("instructions", free_counters());
  const Set running(full), stopped(full);
  ASSERT_GE(tare_start(running), 0);
  ASSERT_GE(measure_loop(stopped, 20 * kMillion).result, 0);
  nap();
  ASSERT_GE(tare_reset(running), 0);
  spin(20 * kMillion);
  EXPECT_THAT(running.stop(), testing::Each(LoopOf(20 * kMillion, kAssertions)));
}

TEST_P(Parking, TimeOffTheCountersWhileParkedDoesNotTaintTheNextInterval) {
  const Set set("instructions,instructions");
  const Values last = exact_counts_of_loop(set, kMillion);
  {
    const CounterThief thief;
    spin(10 * kMillion);
  }
  nap();
  EXPECT_EQ(set.read(), last);
  ASSERT_OK(tare_start(set));
  spin(kMillion);
  nap();
  EXPECT_THAT(set.stop(), testing::Each(LoopOf(kMillion, kAssertions)));
}

TEST_P(Parking, ClosingAParkedSetLeavesNoTraceForTheNext) {
  const std::string before = held_resources();
  for (const int64_t length : {kMillion, 2 * kMillion})
    EXPECT_THAT(exact_counts_of_loop(Set("instructions"), length)[0], LoopOf(length));
  EXPECT_EQ(held_resources(), before);
}

TEST_P(Parking, ASetPutAwayKeepsItsCounts) {
  const Set first("instructions"), second("instructions");
  const Values last = exact_counts_of_loop(first, kMillion);
  exact_counts_of_loop(second, 2 * kMillion);
  EXPECT_EQ(first.read(), last);
}

}  // namespace
}  // namespace support
