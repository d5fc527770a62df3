// The instructions that each call retires, user and kernel, by a counter outside the library.
#include "call_loops.h"
#include "hardware_test.h"

namespace support {
namespace {

class Cost : public EmulatorTest {
 protected:
  // Prints the figure too. It includes the call and the check of its result.
  int64_t instructions_a_call(const char *name, call_loop *loop) {
    const int64_t each =
        (cheapest_batch(loop) - cheapest_batch(loop_of_nothing) + kCalls / 2) / kCalls;
    printf("%s: %lld instructions (emulated)\n", name, static_cast<long long>(each));
    EXPECT_GT(each, 0);
    return each;
  }

  const Set set_{"cycles,instructions"};

 private:
  static constexpr int kCalls = 1000;

  // The cheapest is one without a timer interrupt.
  int64_t cheapest_batch(call_loop *loop) {
    int64_t least = INT64_MAX;
    for (int batch = 0; batch < 9; batch++) {
      std::array<int64_t, 2> values{};
      const int64_t before = outside_.count();
      const int result = loop(set_, values.data(), kCalls);
      const int64_t spent = outside_.count() - before;
      EXPECT_OK(result);
      least = std::min(least, spent);
    }
    return least;
  }

  const OutsideCounter outside_ = OutsideCounter::instructions(OutsideCounter::kUserAndKernel);
};

TEST_F(Cost, OfARead) {
  ASSERT_OK(tare_start(set_));
  EXPECT_LE(instructions_a_call("tare_read", loop_of_reads), 48);
}

// The same work, plus a call through the procedure linkage table.
TEST_F(Cost, OfAnExportedRead) {
  ASSERT_OK(tare_start(set_));
  EXPECT_LE(instructions_a_call("tare_read, exported", loop_of_exported_reads), 48 + 16);
}

TEST_F(Cost, OfAReset) {
  ASSERT_OK(tare_start(set_));
  EXPECT_LE(instructions_a_call("tare_reset", loop_of_resets), 90);
}

TEST_F(Cost, OfAnAccumulate) {
  ASSERT_OK(tare_start(set_));
  EXPECT_LE(instructions_a_call("tare_accumulate", loop_of_accumulates), 90);
}

TEST_F(Cost, OfAStartAndAStop) {
  EXPECT_LE(instructions_a_call("tare_start + tare_stop", loop_of_starts_and_stops), 170);
}

}  // namespace
}  // namespace support
