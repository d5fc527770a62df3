// Counts on counters of every width, and the fences around their reads.
#include <algorithm>
#include <random>
#include <utility>

#include "calls.h"
#include "fixture.h"

namespace sim {
namespace {

class Width : public Test, public testing::WithParamInterface<int> {
 protected:
  // The first three are on fixed counters.
  const char *const list_ = "instructions,cycles,ref-cycles,r03";
  const std::vector<Code> events_ = {kInstructions, kCycles, kRefCycles, raw(3)};
};

TEST_P(Width, CountsAreExactOnBothSidesOfTheCountersWrap) {
  CheckedKernel kernel(machine_of_width(GetParam()));
  Set set("cycles");
  set.start();
  const uint64_t &counter = kernel.events().front().core->registers[kFirstFixed + 1];
  const uint64_t top_bit = uint64_t{1} << (GetParam() - 1);
  ASSERT_NE(counter & top_bit, 0U);
  kernel.work(static_cast<int64_t>(top_bit - 10));
  EXPECT_EQ(set.read(), Values{static_cast<int64_t>(top_bit - 10)});

  set.reset();
  int reads_with_top_bit_clear = 0;
  for (int64_t units = 1; units < 100; ++units) {
    kernel.work(1);
    reads_with_top_bit_clear += (counter & top_bit) == 0 ? 1 : 0;
    ASSERT_EQ(set.read(), Values{units});
  }
  EXPECT_GT(reads_with_top_bit_clear, 0);
  EXPECT_NE(counter & top_bit, 0U) << "the counter was not reloaded";
}

TEST_P(Width, CountsGoBeyondWhatACounterHolds) {
  CheckedKernel kernel(machine_of_width(GetParam()));
  Set set(list_);
  set.start();
  const int64_t stride = (int64_t{1} << std::min(GetParam() - 2, 55)) + 1;
  for (int64_t strides = 1; strides <= 12; ++strides) {
    kernel.work(stride);
    ASSERT_EQ(set.read(), counts(events_, strides * stride));
  }
  EXPECT_EQ(set.stop(), counts(events_, 12 * stride));
  EXPECT_EQ(set.result(), 0);
}

TEST_P(Width, ReadsNeverLeapAmongResetsAndSwitchesAndAgreeWithTheKernel) {
  Machine machine = machine_of_width(GetParam());
  machine.pmus[0].general_counters = 8;
  CheckedKernel kernel(machine);
  Set set(list_);
  Set by_system_call("r00", TARE_SYSCALL_READS);
  set.start();
  by_system_call.start();

  std::mt19937 random(GetParam());
  Values totals(events_.size());
  int64_t since_reset = 0;
  int64_t dropped = 0;
  for (int round = 0; round < 3000; ++round) {
    const auto units = static_cast<int64_t>(random() >> random() % 32);
    kernel.work(units);
    since_reset += units;
    switch (random() % 10) {
      case 0:
        set.reset();
        dropped += std::exchange(since_reset, 0);
        break;
      case 1:
        set.accumulate(totals);
        since_reset = 0;
        break;
      case 2:
        kernel.reschedule(Placement::kElsewhere);
        break;
      case 3:
        kernel.overflow(events_[random() % events_.size()]);
        break;
      default:
        break;
    }
    ASSERT_EQ(set.read(), counts(events_, since_reset)) << "round " << round;
    ASSERT_EQ(set.result(), 0) << "round " << round;
  }
  set.accumulate(totals);
  EXPECT_EQ(totals, counts(events_, by_system_call.read()[0] - dropped));
}

INSTANTIATE_TEST_SUITE_P(Counters, Width, testing::Values(32, 40, 48, 64),
                         testing::PrintToStringParamName());

using SteppedUserMode = SteppingTest;

// How many of the call's instructions begin with these bytes.
int executed(const std::vector<uint8_t> &opcode, Call call, const Set &set) {
  Values values(tare_event_count(set.get()));
  int found = 0;
  const int result = step_through(call, set.get(), values.data(), [&](Boundary at) {
    found += std::equal(opcode.begin(), opcode.end(), at.next) ? 1 : 0;
    return true;
  });
  EXPECT_EQ(result, 0);
  return found;
}

TEST_F(SteppedUserMode, OnlyAFencedSetExecutesFences) {
  const std::vector<uint8_t> lfence = {0x0f, 0xae, 0xe8};
  const CheckedKernel kernel;
  Set plain("cycles");
  Set fenced("instructions", TARE_FENCED);
  plain.start();
  fenced.start();
  plain.read();
  fenced.read();
  EXPECT_EQ(executed(lfence, call_inline_read, plain), 0);
  EXPECT_GE(executed(lfence, call_inline_read, fenced), 2);
}

}  // namespace
}  // namespace sim
