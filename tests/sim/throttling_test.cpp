// Sets with overflow, whose whole groups the kernel pauses, as it does from Linux 6.16.
#include "fixture.h"
#include "support/overflowing_set.h"

namespace sim {
namespace {

using Throttling = Test;

Values values_of(tare_set *set) {
  Values values(tare_event_count(set));
  EXPECT_GE(tare_read(set, values.data()), 0) << tare_last_error();
  return values;
}

TEST_F(Throttling, LeavesNoCountInTheGroupWhicheverEventOverflows) {
  for (const bool leader_overflows : {true, false}) {
    CheckedKernel kernel;
    support::OverflowingSet set("cycles,instructions,r11",
                                {leader_overflows ? 1000U : 0U, leader_overflows ? 0U : 1000U, 0});
    ASSERT_EQ(tare_start(set), 0) << tare_last_error();
    kernel.work(10);
    kernel.throttle(leader_overflows ? kCycles : kInstructions);
    ASSERT_EQ(raise(TARE_OVERFLOW_SIGNAL), 0);
    kernel.work(10);
    EXPECT_EQ(set.calls, (Values{leader_overflows, !leader_overflows, 0}));
    EXPECT_EQ(values_of(set), Values(3, TARE_MISSING));
    ASSERT_EQ(tare_reset(set), 0);
    EXPECT_EQ(values_of(set), Values(3, TARE_MISSING)) << "the pause has not ended";
  }
}

// Without a clock on the page each refresh calls read(), after which the kernel's idea of a
// counter's last value lacks its sign.
TEST_F(Throttling, OnceOverLeavesCountsRight) {
  Machine guest;
  guest.user_time = false;
  CheckedKernel kernel(guest);
  support::OverflowingSet set("cycles,instructions", {1000, 0});
  ASSERT_EQ(tare_start(set), 0) << tare_last_error();
  kernel.work(10);
  kernel.throttle(kCycles);
  kernel.unthrottle(kCycles);
  ASSERT_EQ(raise(TARE_OVERFLOW_SIGNAL), 0);
  ASSERT_EQ(tare_reset(set), 0);
  kernel.work(10);
  kernel.reschedule();
  EXPECT_EQ(values_of(set), counts({kCycles, kInstructions}, 10));
}

}  // namespace
}  // namespace sim
