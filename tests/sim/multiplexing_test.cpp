// More events than counters: what is exact, what is estimated and what is not counted.
#include <cmath>
#include <ctime>

#include "fixture.h"

namespace sim {
namespace {

using testing::HasSubstr;

// The parameter is cap_user_time. Two counters make two groups of the four events.
class Multiplexing : public Test, public testing::WithParamInterface<bool> {
 protected:
  static Machine machine() {
    Machine machine;
    machine.pmus[0].general_counters = 2;
    machine.user_time = GetParam();
    return machine;
  }

  const char *const list_ = "r01,r02,r03,r04";
  const std::vector<Code> events_ = {raw(1), raw(2), raw(3), raw(4)};
};

// Works at a steady pace of 1000 units an age.
void run_for(Kernel &kernel, int ages) {
  kernel.work(int64_t{1000} * ages);
  kernel.elapse(kAge * ages);
}

// An estimate may be rounded either way.
MATCHER(IsWithinOne, "") {
  const auto [value, right] = arg;
  return value >= right - 1 && value <= right + 1;
}

auto estimates(const Values &right) {
  return testing::Pointwise(IsWithinOne(), right);
}

TEST_P(Multiplexing, AGroupIsExactUntilItWaitsAndNotCountedUntilItRuns) {
  CheckedKernel kernel(machine());
  Set set(list_);
  set.start();
  run_for(kernel, 1);
  EXPECT_EQ(set.read(), (Values{2000, 3000, TARE_MISSING, TARE_MISSING}));
  EXPECT_EQ(set.result(), TARE_SOME_NOT_COUNTED);
  const auto details = set.details();
  EXPECT_EQ(details[0].status, TARE_EXACT);
  EXPECT_EQ(details[0].coverage, 1);
  EXPECT_STREQ(details[0].cause, "");
  EXPECT_EQ(details[2].status, TARE_NOT_COUNTED);
  EXPECT_EQ(details[2].coverage, 0);
  EXPECT_TRUE(std::isnan(details[2].real));
  EXPECT_STRNE(details[2].cause, "");
}

TEST_P(Multiplexing, EachGroupIsScaledByItsOwnShare) {
  CheckedKernel kernel(machine());
  Set set(list_);
  set.start();
  run_for(kernel, 1);
  kernel.rotate();
  run_for(kernel, 3);
  EXPECT_THAT(set.stop(), estimates(counts(events_, 4000)));
  EXPECT_EQ(set.result(), TARE_SOME_ESTIMATED);
  const auto details = set.details();
  EXPECT_EQ(details[0].status, TARE_ESTIMATED);
  EXPECT_EQ(details[0].raw, rate(raw(1)) * 1000);
  EXPECT_NEAR(details[0].coverage, 0.25, 1e-6);
  EXPECT_EQ(details[3].raw, rate(raw(4)) * 3000);
  EXPECT_NEAR(details[3].coverage, 0.75, 1e-6);
}

TEST_P(Multiplexing, EachIntervalIsScaledByItsOwnTimes) {
  CheckedKernel kernel(machine());
  Set set(list_);
  set.start();
  // The shares change from one interval to the next, so lifetime shares would be far off.
  const auto take_turns = [&](int first_ages, int second_ages) {
    run_for(kernel, first_ages);
    kernel.rotate();
    run_for(kernel, second_ages);
    kernel.rotate();
  };
  take_turns(9, 1);
  set.reset();
  take_turns(1, 3);
  Values totals(events_.size());
  set.accumulate(totals);
  EXPECT_THAT(totals, estimates(counts(events_, 4000)));
  take_turns(5, 2);
  EXPECT_THAT(set.stop(), estimates(counts(events_, 7000)));
  take_turns(1, 20);
  set.start();
  take_turns(2, 1);
  EXPECT_THAT(set.read(), estimates(counts(events_, 3000)));
}

TEST_P(Multiplexing, AnIntervalSpentWaitingIsNotCountedThoughAnEarlierOneWas) {
  CheckedKernel kernel(machine());
  Set set(list_);
  set.start();
  run_for(kernel, 1);
  kernel.rotate();
  set.reset();
  run_for(kernel, 1);
  EXPECT_EQ(set.read(), (Values{TARE_MISSING, TARE_MISSING, 4000, 5000}));
  EXPECT_EQ(set.result(), TARE_SOME_NOT_COUNTED);
}

TEST_P(Multiplexing, AccumulateMakesUpForAnIntervalSpentWaiting) {
  CheckedKernel kernel(machine());
  Set set(list_);
  Values totals(events_.size());
  set.start();
  run_for(kernel, 1);
  set.accumulate(totals);
  EXPECT_EQ(totals, (Values{2000, 3000, TARE_MISSING, TARE_MISSING}));
  kernel.rotate();
  run_for(kernel, 1);
  kernel.rotate();
  run_for(kernel, 1);
  set.accumulate(totals);
  EXPECT_THAT(totals, estimates(counts(events_, 3000)));
}

TEST_P(Multiplexing, ATotalThatCannotBeMadeUpForStaysMissing) {
  CheckedKernel kernel(machine());
  Set set("r01");
  Values totals(1);
  kernel.occupy(kAllCounters);
  set.start();
  run_for(kernel, 1);
  set.accumulate(totals);
  kernel.occupy(0);
  set.reset();
  kernel.work(1000);
  set.accumulate(totals);
  EXPECT_EQ(totals, Values{TARE_MISSING});
  EXPECT_EQ(set.result(), TARE_SOME_NOT_COUNTED);

  totals = {0};
  kernel.work(40);
  set.accumulate(totals);
  EXPECT_EQ(totals, counts({raw(1)}, 40));
  EXPECT_EQ(set.result(), 0);
}

// No page changes here between the loss of the counter and the read.
TEST_P(Multiplexing, ACountThatStandsStillIsNotCalledExact) {
  CheckedKernel kernel(machine());
  Set set("r01");
  set.start();
  run_for(kernel, 1);
  kernel.occupy(kAllCounters);
  const timespec pause{0, 2'000'000};
  nanosleep(&pause, nullptr);
  const tare_detail detail = set.details()[0];
  EXPECT_EQ(detail.status, TARE_ESTIMATED);
  EXPECT_GE(detail.enabled_ns - detail.running_ns, 1'900'000U);
}

TEST_P(Multiplexing, ASetThatLostItsCountersOnceIsEstimatedUntilReset) {
  CheckedKernel kernel(machine());
  Set set("r01,r02");
  set.start();
  run_for(kernel, 1);
  kernel.occupy(general(0));
  run_for(kernel, 1);
  kernel.occupy(0);
  for (int read = 0; read < 2; ++read) {
    EXPECT_THAT(set.read(), estimates(counts({raw(1), raw(2)}, 2000)));
    EXPECT_EQ(set.result(), TARE_SOME_ESTIMATED);
  }
  set.reset();
  run_for(kernel, 1);
  EXPECT_EQ(set.read(), counts({raw(1), raw(2)}, 1000));
  EXPECT_EQ(set.result(), 0);
}

INSTANTIATE_TEST_SUITE_P(UserTime, Multiplexing, testing::Bool(),
                         testing::PrintToStringParamName());

class Watchdog : public Test {
 protected:
  // Of eight counters, r01 to r04 can use the first four, and r05 only the watchdog's.
  static Machine machine(bool watchdog) {
    Machine machine;
    machine.nmi_watchdog = watchdog;
    Pmu &pmu = machine.pmus[0];
    pmu.general_counters = 8;
    for (int config = 1; config <= 4; ++config) pmu.constraints[raw(config)] = general(4) - 1;
    pmu.constraints[raw(5)] = general(0);
    return machine;
  }
};

TEST_F(Watchdog, AFullGroupStaysWholeWithoutIt) {
  CheckedKernel kernel(machine(false));
  Set set("r01,r02,r03,r04");
  set.start();
  run_for(kernel, 1);
  EXPECT_EQ(set.read(), counts({raw(1), raw(2), raw(3), raw(4)}, 1000));
  EXPECT_EQ(set.result(), 0);
}

TEST_F(Watchdog, AGroupThatItWouldKeepOffIsSplitAndTheCauseNamesIt) {
  CheckedKernel kernel(machine(true));
  Set set("r01,r02,r03,r04");
  set.start();
  for (int turn = 0; turn < 4; ++turn) {
    run_for(kernel, 1);
    kernel.rotate();
  }
  EXPECT_THAT(set.stop(), estimates(counts({raw(1), raw(2), raw(3), raw(4)}, 4000)));
  EXPECT_EQ(set.result(), TARE_SOME_ESTIMATED);
  for (const tare_detail &detail : set.details()) EXPECT_THAT(detail.cause, HasSubstr("watchdog"));
}

TEST_F(Watchdog, AnEventThatNeedsItsCounterIsNotCountedAndTheCauseNamesIt) {
  CheckedKernel kernel(machine(true));
  Set set("r05");
  set.start();
  run_for(kernel, 1);
  EXPECT_EQ(set.stop(), Values{TARE_MISSING});
  EXPECT_THAT(set.details()[0].cause, HasSubstr("watchdog"));
}

TEST_F(Watchdog, IsNotBlamedWhenItIsOff) {
  CheckedKernel kernel(machine(false));
  Set set("r01,r02,r03,r04,r05");
  set.start();
  run_for(kernel, 1);
  kernel.rotate();
  run_for(kernel, 1);
  for (const tare_detail &detail : set.details()) {
    EXPECT_EQ(detail.status, TARE_ESTIMATED);
    EXPECT_THAT(detail.cause, testing::Not(HasSubstr("watchdog")));
  }
}

using Grouping = Test;

TEST_F(Grouping, AGroupThatOnlyWaitsForARunningSetIsNotSplit) {
  CheckedKernel kernel;
  Set running("r01,r02,r03");
  running.start();
  Set waiting("r05,r06,r07,r08");
  kernel.rotate();  // the running set gets back the counters that the trial took
  run_for(kernel, 1);
  EXPECT_THAT(running.stop(), estimates(counts({raw(1), raw(2), raw(3)}, 1000)));
  waiting.start();
  run_for(kernel, 1);
  EXPECT_EQ(waiting.stop(), counts({raw(5), raw(6), raw(7), raw(8)}, 1000));
  EXPECT_EQ(waiting.result(), 0);
}

using Pinning = Test;

TEST_F(Pinning, APinnedEventStaysExactWhileOthersShareWhatItLeaves) {
  for (const size_t pinned : {0, 2, 5}) {
    std::string list;
    for (size_t i = 0; i < 6; ++i)
      list += (i ? ",r0" : "r0") + std::to_string(i + 1) + (i == pinned ? ":D" : "");
    SCOPED_TRACE(list);
    CheckedKernel kernel;
    Set set(list);
    set.start();
    for (int turn = 0; turn < 6; ++turn) {
      run_for(kernel, 1);
      kernel.rotate();
    }
    EXPECT_THAT(set.read(),
                estimates(counts({raw(1), raw(2), raw(3), raw(4), raw(5), raw(6)}, 6000)));
    for (size_t i = 0; i < 6; ++i)
      EXPECT_EQ(set.details()[i].status, i == pinned ? TARE_EXACT : TARE_ESTIMATED);
  }
}

TEST_F(Pinning, PinnedEventsBeyondTheCountersAreNotCounted) {
  CheckedKernel kernel;
  Set set("r01:D,r02:D,r03:D,r04:D,r05:D,r06:D");
  set.start();
  run_for(kernel, 1);
  kernel.rotate();
  run_for(kernel, 1);
  EXPECT_EQ(set.read(), (Values{4000, 6000, 8000, 10000, TARE_MISSING, TARE_MISSING}));
  EXPECT_EQ(set.result(), TARE_SOME_NOT_COUNTED);
  const auto details = set.details();
  EXPECT_EQ(details[5].status, TARE_NOT_COUNTED);
  EXPECT_THAT(details[5].cause, HasSubstr("pinned"));
  EXPECT_TRUE(std::isnan(details[0].real / details[5].real));
}

TEST_F(Pinning, APinnedEventThatLosesItsCounterIsNotAFrozenNumber) {
  CheckedKernel kernel;
  Set set("r01:D");
  set.start();
  run_for(kernel, 1);
  EXPECT_EQ(set.read(), Values{2000});
  kernel.occupy(kAllCounters);
  kernel.occupy(0);
  run_for(kernel, 1);
  EXPECT_EQ(set.stop(), Values{TARE_MISSING});
  EXPECT_EQ(set.result(), TARE_SOME_NOT_COUNTED);

  set.start();
  run_for(kernel, 1);
  EXPECT_EQ(set.stop(), Values{2000}) << "a new start should try for a counter again";
  EXPECT_EQ(set.result(), 0);
}

using TrialRun = Test;

TEST_F(TrialRun, OfANewSetLeavesARunningOneOnItsCounters) {
  CheckedKernel kernel;
  Set running("r11,r12,r13");
  running.start();
  const Set later("r14,r15,r16");
  kernel.work(10);
  running.stop();
  EXPECT_EQ(running.details()[0].raw, 10 * rate(raw(0x11)));
}

}  // namespace
}  // namespace sim
