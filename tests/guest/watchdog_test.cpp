// x86's NMI watchdog holds a counter, which the kernel forgets when it accepts a group.
#include "hardware_test.h"
#include "settings.h"

namespace support {
namespace {

class Watchdog : public OnCoreType<EmulatorTest> {
 protected:
  static constexpr int64_t kLength = 100 * kMillion;

  // The watchdog counts cycles, so it takes a counter that each of these could use.
  std::string cycles_that_fill_the_pmu() const {
    watchdog_.set(0);
    return copies("cycles", free_counters(PERF_COUNT_HW_CPU_CYCLES));
  }

  const Setting watchdog_{kWatchdog};
};
EACH_CORE_TYPE(Watchdog);

TEST_P(Watchdog, AFullGroupStaysWholeWithoutIt) {
  const Set set(cycles_that_fill_the_pmu());
  EXPECT_THAT(exact_counts_of_loop(set, kLength), testing::Each(LoopOf(kLength, kAssertions)));
}

TEST_P(Watchdog, AGroupThatItWouldKeepOffIsSplitAndTheCauseNamesIt) {
  const std::string events = cycles_that_fill_the_pmu();
  watchdog_.set(1);
  const Set set(events);
  const Measurement measured = measure_loop(set, kLength);
  EXPECT_EQ(measured.result, TARE_SOME_ESTIMATED);
  EXPECT_THAT(measured.values, testing::Each(Between(97 * kMillion, 103 * kMillion)));
  for (const tare_detail &detail : set.details()) EXPECT_TRUE(mentions(detail.cause, {"watchdog"}));
}

TEST_P(Watchdog, IsNamedForAnEventThatGetsNoCounter) {
  watchdog_.set(1);
  const CounterThief thief(SIZE_MAX, PERF_COUNT_HW_CPU_CYCLES);
  const Set set("cycles");
  EXPECT_EQ(measure_loop(set, kMillion).values, Values{TARE_MISSING});
  EXPECT_TRUE(mentions(set.detail().cause, {"watchdog"}));
}

TEST_P(Watchdog, IsNotBlamedWhenItIsOff) {
  const Set set(cycles_that_fill_the_pmu() + ",cycles");
  measure_loop(set, kLength);
  for (const tare_detail &detail : set.details()) {
    EXPECT_EQ(detail.status, TARE_ESTIMATED);
    EXPECT_FALSE(mentions(detail.cause, {"watchdog"})) << detail.cause;
  }
}

}  // namespace
}  // namespace support
