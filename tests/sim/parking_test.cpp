// A stopped set's counters run on, unless the user or another set wants them.
#include <cstdlib>

#include "fixture.h"

namespace sim {
namespace {

using Parking = Test;

TEST_F(Parking, AStoppedSetKeepsItsCountersButCountsNothing) {
  CheckedKernel kernel;
  Set set("cycles,instructions");
  EXPECT_EQ(kernel.enabled_events(), 0U);
  set.start();
  kernel.work(1000);
  set.stop();
  EXPECT_EQ(kernel.enabled_events(), 2U);

  kernel.work(200);
  kernel.reschedule(Placement::kElsewhere);
  EXPECT_EQ(set.read(), counts({kCycles, kInstructions}, 1000));
  set.start();
  kernel.work(40);
  EXPECT_EQ(set.stop(), counts({kCycles, kInstructions}, 40));
}

TEST_F(Parking, TimeOffTheCountersWhileParkedDoesNotTaintTheNextInterval) {
  CheckedKernel kernel;
  Set set("cycles,instructions");
  set.start();
  set.stop();
  kernel.occupy(kAllCounters);
  kernel.elapse(kAge);
  kernel.occupy(0);
  set.start();
  kernel.work(40);
  kernel.reschedule();
  EXPECT_EQ(set.stop(), counts({kCycles, kInstructions}, 40));
  EXPECT_EQ(set.result(), 0);
}

void expect_no_parking(Kernel &kernel, Set &set) {
  for (const int64_t units : {1000, 40}) {
    set.start();
    kernel.work(units);
    EXPECT_EQ(set.stop(), counts({kCycles, kInstructions}, units));
    EXPECT_EQ(set.result(), 0);
    EXPECT_EQ(kernel.enabled_events(), 0U);
    kernel.elapse(kAge);
  }
}

TEST_F(Parking, AnOptionTurnsItOff) {
  CheckedKernel kernel;
  Set set("cycles,instructions", TARE_NO_PARKING);
  expect_no_parking(kernel, set);
}

TEST_F(Parking, TheEnvironmentTurnsItOff) {
  CheckedKernel kernel;
  setenv("TARE_STOP", "disable", 1);
  Set set("cycles,instructions");
  unsetenv("TARE_STOP");
  expect_no_parking(kernel, set);
}

TEST_F(Parking, AThreadParksAtMostOneSet) {
  CheckedKernel kernel;
  Set first("cycles");
  Set second("r01,r02");
  first.start();
  second.start();
  kernel.work(1000);
  first.stop();
  second.stop();
  EXPECT_LE(kernel.enabled_events(), 2U);
  EXPECT_EQ(first.read(), counts({kCycles}, 1000));
  EXPECT_EQ(second.read(), counts({raw(1), raw(2)}, 1000));
}

TEST_F(Parking, SetsThatEachFillThePmuTakeTurnsExactly) {
  CheckedKernel kernel;
  Set first("r01,r02,r03,r04");
  first.start();
  first.stop();
  Set second("r05,r06,r07,r08");
  for (const int64_t units : {1000, 200, 40}) {
    second.start();
    kernel.work(units);
    EXPECT_EQ(second.stop(), counts({raw(5), raw(6), raw(7), raw(8)}, units));
    EXPECT_EQ(second.result(), 0);
    first.start();
    kernel.work(units);
    EXPECT_EQ(first.stop(), counts({raw(1), raw(2), raw(3), raw(4)}, units));
    EXPECT_EQ(first.result(), 0);
  }
}

TEST_F(Parking, ClosingAParkedSetLeavesNoTraceForTheNext) {
  CheckedKernel kernel;
  for (const int64_t units : {1000, 40}) {
    Set set("cycles");
    set.start();
    kernel.work(units);
    EXPECT_EQ(set.stop(), counts({kCycles}, units));
  }
  EXPECT_TRUE(kernel.events().empty());
}

}  // namespace
}  // namespace sim
