// What the tests on a PMU, emulated or real, share.
#ifndef TARE_TESTS_HARDWARE_TEST_H
#define TARE_TESTS_HARDWARE_TEST_H

#include <climits>
#include <list>
#include <stdexcept>

#include "emulated_machine.h"
#include "support/child.h"
#include "support/outside_counter.h"
#include "support/privileges.h"
#include "support/resources.h"
#include "support/sets.h"
#include "support/workloads.h"

namespace support {

// With several processors, the arm64 emulator adds the others' instructions to each one's count.
inline bool counts_run_high() {
  static const bool high = emulates({"arm64"}) && sysconf(_SC_NPROCESSORS_ONLN) > 1;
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

// For tests that depend on the number of counters, which differs between types of core.
// EACH_CORE_TYPE(Suite) runs a suite of them on a processor of each type.
template <typename Fixture>
class OnCoreType : public Fixture, public testing::WithParamInterface<size_t> {
 protected:
  void SetUp() override {
    Fixture::SetUp();
    if (!Fixture::IsSkipped() && !place_.move_among(core_types()[GetParam()].cpus))
      GTEST_SKIP() << "this process may use no core of this type";
  }

  OnOneCpu place_;
};

#define EACH_CORE_TYPE(suite)                                           \
  INSTANTIATE_TEST_SUITE_P(                                             \
      , suite, testing::Range<size_t>(0, support::core_types().size()), \
      [](const auto &type) { return support::core_types()[type.param].name; })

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
  if (set == nullptr) throw std::runtime_error(tare_last_error());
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

// Takes this thread's counters for an event with pinned events, as a watchdog takes one. On a
// hybrid CPU the thread has to stay on one type of core.
class CounterThief {
 public:
  explicit CounterThief(size_t most = SIZE_MAX, uint64_t event = PERF_COUNT_HW_INSTRUCTIONS) {
    while (held_.size() < most) {
      held_.emplace_back(PERF_TYPE_HARDWARE, event, OutsideCounter::kUserPinned);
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

inline int free_counters(uint64_t event = PERF_COUNT_HW_INSTRUCTIONS) {
  return CounterThief(SIZE_MAX, event).held();
}

// How many copies of "instructions" count at once on whichever core the thread is.
inline int free_counters_on_every_type() {
  int least = INT_MAX;
  for (const CoreType &type : core_types()) {
    in_thread([&] {
      cpu_set_t cpus{};
      for (const int cpu : type.cpus) CPU_SET(cpu, &cpus);
      if (sched_setaffinity(0, sizeof cpus, &cpus) == 0) least = std::min(least, free_counters());
    });
  }
  return least;
}

}  // namespace support

#endif
