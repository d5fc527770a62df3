// More events than counters.
#include <cmath>

#include "hardware_test.h"

namespace support {
namespace {

using Sharing = OnCoreType<HardwareTest>;
EACH_CORE_TYPE(Sharing);

// Real processors are much faster, and do not run a loop as evenly as the emulator.
int64_t many_rotations() {
  return is_emulated() ? 400 * kMillion : 8000 * kMillion;
}

testing::Matcher<int64_t> WithinATenthOf(int64_t count) {
  return Between(count - count / 10, count + count / 10);
}

TEST_P(Sharing, AsManyEventsAsCountersAreExact) {
  const Set set(copies("instructions", free_counters()));
  EXPECT_THAT(exact_counts_of_loop(set, 20 * kMillion), testing::Each(LoopOf(20 * kMillion, 2000)));
}

TEST_P(Sharing, ThreeTimesTooManyAreEstimatedAndSaySo) {
  for (const uint64_t flags : {0, +TARE_SYSCALL_READS}) {
    const Set set(copies("instructions", 3 * free_counters()), flags);
    const Measurement measured = measure_loop(set, many_rotations());
    EXPECT_EQ(measured.result, TARE_SOME_ESTIMATED);
    EXPECT_THAT(measured.values, testing::Each(WithinATenthOf(many_rotations())));
    for (const tare_detail &detail : set.details()) {
      EXPECT_EQ(detail.status, TARE_ESTIMATED);
      EXPECT_NEAR(detail.coverage, 1.0 / 3, 0.1);
      EXPECT_NEAR(detail.coverage, 1.0 * detail.running_ns / detail.enabled_ns, 1e-6);
      EXPECT_NEAR(1.0 * detail.raw / detail.value, detail.coverage, 1e-6);
      EXPECT_STRNE(detail.cause, "");
    }
  }
}

TEST_P(Sharing, RawCountsNeverFallOrLeapAsEventsComeAndGo) {
  const auto outside = OutsideCounter::instructions(OutsideCounter::kUserPinned);
  const Set set(copies("instructions", 3 * free_counters()));
  ASSERT_GE(tare_start(set), 0);
  int64_t before_previous = outside.count();
  std::vector<tare_detail> previous = set.details();
  std::vector<int> on(previous.size()), off(previous.size());
  while (before_previous < many_rotations() / 2) {
    spin(200'000);
    const int64_t before = outside.count();
    const std::vector<tare_detail> now = set.details();
    const int64_t most = outside.count() - before_previous;
    for (size_t i = 0; i < now.size(); i++) {
      const int64_t step = now[i].raw - previous[i].raw;
      ASSERT_TRUE(step >= 0 && step <= most) << step << " of at most " << most;
      (step > 0 ? on : off)[i]++;
    }
    previous = now;
    before_previous = before;
  }
  EXPECT_THAT(on, testing::Each(testing::Gt(0)));
  EXPECT_THAT(off, testing::Each(testing::Gt(0)));
}

// Shorter than a turn on the PMU, so most intervals are counted in full or not at all.
TEST_P(Sharing, EachShortIntervalHasItsOwnStatus) {
  const Set set(copies("instructions", 3 * free_counters()));
  std::array<int, 3> seen{};
  for (int64_t done = 0; done < many_rotations() / 8; done += kMillion) {
    const Measurement measured = measure_loop(set, kMillion);
    const tare_detail first = set.detail();
    seen.at(first.status)++;
    ASSERT_EQ(first.value, measured.values[0]);
    if (first.status == TARE_EXACT) {
      ASSERT_THAT(first.value, LoopOf(kMillion, kAssertions));
      ASSERT_TRUE(first.coverage == 1 && *first.cause == '\0');
    } else if (first.status == TARE_NOT_COUNTED) {
      ASSERT_EQ(first.value, TARE_MISSING);
      ASSERT_TRUE(measured.result & TARE_SOME_NOT_COUNTED);
      ASSERT_TRUE(first.coverage == 0 && std::isnan(first.real) && *first.cause != '\0');
    } else if (is_emulated() && first.coverage > 0.3) {
      // The times also hold the kernel's work of a tick and a rotation, which is not counted.
      constexpr double kKernelWork = 100'000;
      ASSERT_NEAR(first.value, kMillion, kKernelWork / first.coverage);
    }
  }
  EXPECT_GT(seen[TARE_EXACT], 0);
  EXPECT_GT(seen[TARE_NOT_COUNTED], 0);
}

TEST_P(Sharing, AccumulatingShortIntervalsEstimatesTheWhole) {
  const int events = 3 * free_counters();
  const Set set(copies("instructions", events));
  Values totals(events);
  ASSERT_GE(tare_start(set), 0);
  for (int64_t done = 0; done < many_rotations(); done += kMillion) {
    spin(kMillion);
    ASSERT_GE(tare_accumulate(set, totals.data()), 0);
  }
  EXPECT_THAT(totals, testing::Each(WithinATenthOf(many_rotations())));
}

TEST_P(Sharing, EventsInBracesTakeTheirTurnsTogether) {
  const int counters = free_counters();
  const Set set(copies("instructions", counters - 1) + ",{instructions,instructions}");
  EXPECT_EQ(measure_loop(set, many_rotations() / 8).result, TARE_SOME_ESTIMATED);
  const tare_detail one = set.detail(counters - 1), other = set.detail(counters);
  EXPECT_EQ(one.running_ns, other.running_ns);
  EXPECT_NEAR(one.raw, other.raw, kAssertions);
}

TEST_P(Sharing, BracesAroundMoreThanFitAreNotSplitInSilence) {
  const Set set("{" + copies("instructions", 3 * free_counters()) + "}", TARE_REQUIRE_ALL);
  EXPECT_LT(set.opened(), 0);
  EXPECT_TRUE(mentions(tare_last_error(), {"instructions", "counters"}));
}

// The kernel accepts a group that fills the PMU, and then never runs it.
TEST_P(Sharing, AStolenCounterIsFoundByTrial) {
  const int counters = free_counters();
  const CounterThief watchdog(1);
  const Set set(copies("instructions", counters));
  const Measurement measured = measure_loop(set, many_rotations() / 2);
  EXPECT_EQ(measured.result, TARE_SOME_ESTIMATED);
  EXPECT_THAT(measured.values, testing::Each(WithinATenthOf(many_rotations() / 2)));
}

TEST_P(Sharing, SurplusPinnedEventsAreNotCounted) {
  const int counters = free_counters();
  for (const uint64_t flags : {0, +TARE_SYSCALL_READS}) {
    const Set set(copies("instructions:D", counters + 2), flags);
    const Measurement measured = measure_loop(set, 20 * kMillion);
    EXPECT_EQ(measured.result, TARE_SOME_NOT_COUNTED);
    int missing = 0;
    for (const tare_detail &detail : set.details()) {
      if (detail.status == TARE_NOT_COUNTED) {
        missing++;
        EXPECT_EQ(detail.value, TARE_MISSING);
        EXPECT_TRUE(std::isnan(detail.real));
        EXPECT_TRUE(mentions(detail.cause, {"pinned"}));
      } else {
        EXPECT_THAT(detail.value, LoopOf(20 * kMillion, kAssertions));
      }
    }
    EXPECT_EQ(missing, 2);
  }
}

TEST_P(Sharing, APinnedEventStaysExactWhileOthersShareWhatItLeaves) {
  const int events = free_counters() + 2;
  const int64_t length = many_rotations() / 2;
  for (const int pinned : {0, 2, events - 1}) {
    std::string list;
    for (int i = 0; i < events; i++) list += i == pinned ? "instructions:D," : "instructions,";
    const Set set(list);
    EXPECT_THAT(measure_loop(set, length).values, testing::Each(WithinATenthOf(length))) << list;
    for (int i = 0; i < events; i++)
      EXPECT_EQ(set.detail(i).status, i == pinned ? TARE_EXACT : TARE_ESTIMATED) << list;
  }
}

TEST_P(Sharing, AGroupThatOnlyWaitsForARunningSetIsNotSplit) {
  const int counters = free_counters();
  const Set running(copies("instructions", counters - 1));
  ASSERT_OK(tare_start(running));
  const Set waiting(copies("instructions", counters));
  // The trial of the new set must have given the counters back, with no wait for a rotation.
  const int64_t before = running.detail().raw;
  spin(kMillion / 10);
  EXPECT_GE(running.detail().raw - before, kMillion / 10);
  ASSERT_GE(tare_stop(running, nullptr), 0);
  EXPECT_THAT(exact_counts_of_loop(waiting, 20 * kMillion),
              testing::Each(LoopOf(20 * kMillion, kAssertions)));
}

// Events pinned to a processor come before those pinned to a thread.
TEST_P(Sharing, APinnedEventThatLosesItsCounterDoesNotFreeze) {
  const std::string cpu = std::to_string(place_.cpu());
  tare_options whole_cpu = in_scope(TARE_SCOPE_CPU);
  whole_cpu.cpus = cpu.c_str();
  const Set rival(copies("instructions:D", free_counters()), whole_cpu);
  if (rival.opened() == -EACCES) GTEST_SKIP() << "this user may not count a whole processor";
  const Set set("instructions:D");
  ASSERT_OK(tare_start(set));
  spin(kMillion);
  EXPECT_THAT(set.read()[0], LoopOf(kMillion, kAssertions));
  ASSERT_GE(tare_start(rival), 0);
  nap();
  spin(kMillion);
  int64_t value = 0;
  EXPECT_EQ(tare_stop(set, &value), TARE_SOME_NOT_COUNTED);
  EXPECT_EQ(value, TARE_MISSING);

  ASSERT_GE(tare_stop(rival, nullptr), 0);
  EXPECT_THAT(exact_counts_of_loop(set, kMillion)[0], LoopOf(kMillion, kAssertions));
}

}  // namespace
}  // namespace support
