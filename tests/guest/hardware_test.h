// What the tests on a PMU, emulated or real, share.
#ifndef TARE_TESTS_HARDWARE_TEST_H
#define TARE_TESTS_HARDWARE_TEST_H

#include <list>

#include "support/child.h"
#include "support/outside_counter.h"
#include "support/privileges.h"
#include "support/resources.h"
#include "support/sets.h"
#include "support/workloads.h"

namespace support {

inline bool is_emulated() {
  const char *value = getenv("TARE_TEST_GUEST");
  return value != nullptr && strcmp(value, "1") == 0;
}

// With several processors, the emulator adds the others' instructions to each one's count.
inline bool counts_run_high() {
  static const bool high = is_emulated() && sysconf(_SC_NPROCESSORS_ONLN) > 1;
  return high;
}

#define NEEDS_EXACT_COUNTS() \
  if (counts_run_high()) GTEST_SKIP() << "the emulator's counts are exact only with one processor"

class HardwareTest : public testing::Test {
 protected:
  void SetUp() override {
    if (is_emulated()) {
      ASSERT_TRUE(has_pmu());
    } else if (!has_pmu() || !kSpinIsExact) {
      GTEST_SKIP() << "there is no instruction counter, or no loop of known length for it";
    }
  }
};

// For tests of the user-mode read itself, which a real machine may have switched off.
class FastPathTest : public HardwareTest {
 protected:
  void SetUp() override {
    HardwareTest::SetUp();
    if (!IsSkipped() && !is_emulated() && Set("instructions", TARE_REQUIRE_FAST).opened() < 0)
      GTEST_SKIP() << tare_last_error();
  }
};

class EmulatorTest : public HardwareTest {
 protected:
  void SetUp() override {
    if (!is_emulated())
      GTEST_SKIP() << "this changes system settings or relies on the emulator's exact counts";
    HardwareTest::SetUp();
  }
};

#ifdef __aarch64__
constexpr int kUserPath = TARE_PATH_MRS;
#else
constexpr int kUserPath = TARE_PATH_RDPMC;
#endif

constexpr int64_t kMillion = 1'000'000;

// A loop's count, with `slack` for the code around it. Real PMUs add one at each interrupt.
inline testing::Matcher<int64_t> LoopOf(int64_t instructions, int64_t slack = 500) {
  if (counts_run_high()) slack += instructions + 1000 * kMillion;
  return Between(instructions, instructions + slack + (is_emulated() ? 0 : instructions / 10'000));
}

// Room for a few of GoogleTest's assertions, unoptimised, inside a measurement.
constexpr int64_t kAssertions = 20'000;

struct Measurement {
  int result;
  Values values;
};

// Starts the set, runs the loop and stops, with nothing else in between.
inline Measurement measure_loop(tare_set *set, int64_t instructions) {
  Measurement measured{0, Values(tare_event_count(set), -1)};
  int64_t *values = measured.values.data();
  const int started = tare_start(set);
  spin(instructions);
  measured.result = tare_stop(set, values);
  EXPECT_GE(started, 0) << tare_last_error();
  return measured;
}

inline Values exact_counts_of_loop(tare_set *set, int64_t instructions) {
  const Measurement measured = measure_loop(set, instructions);
  EXPECT_OK(measured.result);
  return measured.values;
}

// Takes this thread's instruction counters with pinned events, as a watchdog takes one.
class CounterThief {
 public:
  explicit CounterThief(size_t most = SIZE_MAX) {
    while (held_.size() < most) {
      held_.emplace_back(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS,
                         OutsideCounter::kUserPinned);
      if (held_.back().count() >= 0) continue;
      held_.pop_back();
      break;
    }
  }
  int held() const { return static_cast<int>(held_.size()); }
  void give_back() { held_.clear(); }

 private:
  std::list<OutsideCounter> held_;
};

inline int free_counters() {
  return CounterThief().held();
}

}  // namespace support

#endif
