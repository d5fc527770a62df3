// A set that loses its counters for a known share of each interval.
#include <cmath>

#include "hardware_test.h"

namespace support {
namespace {

class Scaling : public OnCoreType<HardwareTest> {
 protected:
  // Long beside the taking of the counters. A real processor is faster, and its pace less even.
  const int64_t age_ = is_emulated() ? 10 * kMillion : 400 * kMillion;
  const double error_ = is_emulated() ? 0.03 : 0.15;

  void run_for(int ages) const { spin(ages * age_); }

  void wait_for(int ages) const {
    {
      const CounterThief thief;
      run_for(ages);
    }
    nap();  // the kernel hands out counters when the thread is next switched in
  }

  testing::Matcher<int64_t> AboutAges(int ages) const {
    const double count = 1.0 * ages * age_;
    return Between(std::llround(count * (1 - error_)), std::llround(count * (1 + error_)));
  }
};
EACH_CORE_TYPE(Scaling);

// The share changes from one interval to the next, so the lifetime's would be far off.
TEST_P(Scaling, EachIntervalIsScaledByItsOwnTimes) {
  const Set set("instructions");
  int64_t value = 0;
  ASSERT_OK(tare_start(set));
  run_for(9);
  wait_for(1);
  ASSERT_GE(tare_reset(set), 0);

  run_for(1);
  wait_for(3);
  const tare_detail detail = set.detail();
  EXPECT_THAT(detail.raw, AboutAges(1));
  EXPECT_NEAR(detail.coverage, 0.25, error_);
  EXPECT_EQ(tare_accumulate(set, &value), TARE_SOME_ESTIMATED);
  EXPECT_THAT(value, AboutAges(4));

  run_for(5);
  wait_for(2);
  EXPECT_EQ(tare_stop(set, &value), TARE_SOME_ESTIMATED);
  EXPECT_THAT(value, AboutAges(7));

  wait_for(5);
  ASSERT_OK(tare_start(set));
  run_for(2);
  wait_for(1);
  EXPECT_EQ(tare_read(set, &value), TARE_SOME_ESTIMATED);
  EXPECT_THAT(value, AboutAges(3));
}

TEST_P(Scaling, AnIntervalSpentWaitingIsNotCountedThoughAnEarlierOneWas) {
  const Set set("instructions");
  int64_t value = 0;
  ASSERT_OK(tare_start(set));
  run_for(1);
  const CounterThief thief;
  ASSERT_GE(tare_reset(set), 0);
  run_for(1);
  EXPECT_EQ(tare_read(set, &value), TARE_SOME_NOT_COUNTED);
  EXPECT_EQ(value, TARE_MISSING);
}

TEST_P(Scaling, AccumulateMakesUpForAnIntervalSpentWaiting) {
  const Set set("instructions");
  int64_t total = 0;
  CounterThief thief;
  ASSERT_GE(tare_start(set), 0);
  run_for(1);
  EXPECT_EQ(tare_accumulate(set, &total), TARE_SOME_NOT_COUNTED);
  EXPECT_EQ(total, TARE_MISSING);
  thief.give_back();
  nap();
  run_for(2);
  EXPECT_EQ(tare_accumulate(set, &total), TARE_SOME_ESTIMATED);
  EXPECT_THAT(total, AboutAges(3));
}

TEST_P(Scaling, ATotalThatCannotBeMadeUpForStaysMissing) {
  const Set set("instructions");
  int64_t total = 0;
  CounterThief thief;
  ASSERT_GE(tare_start(set), 0);
  run_for(1);
  ASSERT_GE(tare_accumulate(set, &total), 0);
  thief.give_back();
  nap();
  ASSERT_GE(tare_reset(set), 0);
  spin(kMillion);
  EXPECT_EQ(tare_accumulate(set, &total), TARE_SOME_NOT_COUNTED);
  EXPECT_EQ(total, TARE_MISSING);

  total = 0;
  spin(kMillion);
  EXPECT_OK(tare_accumulate(set, &total));
  EXPECT_THAT(total, LoopOf(kMillion, kAssertions));
}

// Shorter than a tick, so usually no page changes between the loss of the counter and the read.
TEST_P(Scaling, ACountThatStandsStillIsNotCalledExact) {
  const Set set("instructions");
  ASSERT_OK(tare_start(set));
  spin(kMillion);
  const CounterThief thief;
  const tare_detail before = set.detail();
  burn_cpu(1'000'000);
  const tare_detail after = set.detail();
  EXPECT_EQ(after.status, TARE_ESTIMATED);
  EXPECT_EQ(after.running_ns, before.running_ns);
  EXPECT_GE(after.enabled_ns - before.enabled_ns, 900'000U);
}

TEST_P(Scaling, ASetThatLostItsCountersOnceIsEstimatedUntilReset) {
  const Set set("instructions,instructions");
  Values values(2);
  ASSERT_OK(tare_start(set));
  run_for(1);
  wait_for(1);
  for (int read = 0; read < 2; read++) {
    EXPECT_EQ(tare_read(set, values.data()), TARE_SOME_ESTIMATED);
    EXPECT_THAT(values, testing::Each(AboutAges(2)));
  }
  ASSERT_GE(tare_reset(set), 0);
  spin(kMillion);
  EXPECT_THAT(set.read(), testing::Each(LoopOf(kMillion, kAssertions)));
}

TEST_P(Scaling, ARatioOnAStarvedEventIsMissing) {
  const CounterThief thief;
  const Set set("ipc:D");
  EXPECT_EQ(measure_loop(set, kMillion).values, Values{TARE_MISSING});
  EXPECT_TRUE(mentions(set.detail().cause, {"pinned"}));
}

}  // namespace
}  // namespace support
