// Tared sets give the instructions that lie between their calls, and no others.
#include <cmath>
#include <tare/tare.hpp>

#include "hardware_test.h"
#include "net_loops.h"

namespace support {
namespace {

testing::Matcher<int64_t> Within(int64_t slack, int64_t count) {
  return Between(std::max<int64_t>(count - slack, 0), count + slack);
}

Values values_of(net_work *work, tare_set *set) {
  Values values(tare_event_count(set));
  EXPECT_GE(work(set, values.data()), 0) << tare_last_error();
  return values;
}

class Net : public EmulatorTest {
 protected:
  void SetUp() override {
    EmulatorTest::SetUp();
    NEEDS_EXACT_COUNTS();
  }

  OnOneCpu place_;
};

class NetWays : public Net, public testing::WithParamInterface<uint64_t> {};
INSTANTIATE_TEST_SUITE_P(, NetWays, ways_to_read(), name_of_way);

// The first round has the first start, and the first stop.
TEST_P(NetWays, GivesTheInstructionsBetweenAStartAndAStop) {
  for (const char *events : {"instructions", "instructions,cycles", "instructions,duration_time",
                             "instructions,ipc", "instructions,task-clock,page-faults",
                             "instructions,no-such-event", "s = 2 * instructions - instructions"}) {
    SCOPED_TRACE(events);
    const Set set(events, GetParam() | TARE_NET | TARE_ALLOW_MISSING);
    for (int round = 0; round < 10; round++) {
      EXPECT_THAT(values_of(stop_after_100, set)[0], Within(1, 100));
      EXPECT_THAT(values_of(stop_after_10, set)[0], Within(1, 10));
      EXPECT_THAT(values_of(stop_after_0, set)[0], Within(1, 0));
    }
  }
}

// The compiler may pass the arguments in an instruction or two more or fewer, at each call.
TEST_P(NetWays, LeavesOutEveryKindOfCall) {
  const Set set("instructions", GetParam() | TARE_NET);
  EXPECT_THAT(values_of(read_after_100, set)[0], Within(2, 100));
  EXPECT_THAT(values_of(stop_without_values_after_100, set)[0], Within(2, 100));
  EXPECT_THAT(values_of(reset_before_100, set)[0], Within(2, 100));
  EXPECT_THAT(values_of(pause_in_100, set)[0], Within(4, 100));
  EXPECT_THAT(values_of(four_reads_in_100, set)[0], Within(16, 100));
  EXPECT_THAT(values_of(four_accumulates_in_100, set)[0], Within(8, 100));
  for (net_work *work : {details_after_100, second_lap_of_100}) {
    tare_detail detail{};
    EXPECT_OK(work(set, &detail));
    EXPECT_THAT(detail.value, Within(2, 100));
  }
}

TEST_F(Net, AContextSwitchAddsNothing) {
  const Set set("instructions,task-clock", TARE_NET);
  EXPECT_THAT(values_of(stop_after_sleep_and_100, set)[0], Between(100, 100 + SLEEP_INSTRUCTIONS));
}

// An instruction takes a nanosecond. The median has no interrupt, but arm64's clock has steps
// of 16.
TEST_F(Net, TaresTheClocks) {
  for (const char *events : {"duration_time", "task-clock", "task-clock,page-faults"}) {
    const Set set(events, TARE_NET);
    Values times;
    for (int round = 0; round < 9; round++) times.push_back(values_of(stop_after_100, set)[0]);
    std::sort(times.begin(), times.end());
    EXPECT_THAT(times[4], Within(35, 100)) << events;
  }
}

TEST_F(Net, ARatioIsOfTaredCounts) {
  const Set set("r = 1000 / instructions", TARE_NET);
  EXPECT_THAT(values_of(stop_after_100, set)[0], 10);
  EXPECT_TRUE(std::isnan(set.detail().overhead));
}

TEST_F(Net, EventsThatTakeTurnsAreTaredInTheirTurn) {
  const int count = free_counters() + 2;
  const Set set(copies("instructions", count), TARE_NET);
  std::vector<int> exact(count);
  for (int round = 0; round < 100'000 && std::count(exact.begin(), exact.end(), 0) > 0; round++) {
    Values values(count);
    if ((stop_after_100(set, values.data()) & TARE_SOME_ESTIMATED) != 0) continue;
    for (int i = 0; i < count; i++) {
      if (values[i] == TARE_MISSING) continue;
      ASSERT_THAT(values[i], Within(1, 100)) << "value " << i << " of round " << round;
      exact[i]++;
    }
    spin(100'000);
  }
  EXPECT_THAT(exact, testing::Each(testing::Gt(0)));
}

TEST_F(Net, HoldsOnEachTypeOfCore) {
  const Set set("instructions,ipc", TARE_NET);
  for (const CoreType &type : core_types()) {
    ASSERT_TRUE(place_.move_among(type.cpus));
    EXPECT_THAT(values_of(stop_after_100, set)[0], Within(1, 100)) << type.name;
  }
}

TEST_P(NetWays, TheOverheadIsWhatAnUntaredSetCountsTooMuch) {
  for (const char *events : {"instructions,cycles", "instructions,duration_time"}) {
    const Set set(events, GetParam());
    values_of(stop_after_10, set);
    const int64_t gross = values_of(stop_after_100, set)[0];
    const tare_detail detail = set.detail();
    printf("%s: overhead of %.0f instructions (emulated)\n", events, detail.overhead);
    EXPECT_EQ(detail.value, gross);
    EXPECT_NEAR(detail.overhead, gross - 100, 1) << events;
  }
}

TEST_F(Net, TheOverheadIsGivenForATaredSetToo) {
  const Set set("instructions,twice = 2 * instructions", TARE_NET);
  values_of(stop_after_0, set);
  printf("overhead of %.0f instructions (emulated)\n", set.detail().overhead);
  EXPECT_GT(set.detail(0).overhead, 50);
  EXPECT_EQ(set.detail(1).overhead, 2 * set.detail(0).overhead);
}

// This file is not optimised, so the wrapper's own work is some dozens of instructions.
TEST_F(Net, TheCppWrapperIsTaredToo) {
  tare::Set set("instructions", TARE_NET);
  int64_t count = -1;
  set.start();
  __asm__ volatile(".rept 100\n\tnop\n\t.endr");
  set.stop(&count);
  EXPECT_THAT(count, Within(5, 100));
}

}  // namespace
}  // namespace support
