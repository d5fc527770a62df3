// Known loops on hardware counters.
#include <atomic>
#include <map>

#include "bare_event.h"
#include "hardware_test.h"
#include "support/syscall_filter.h"

namespace support {
namespace {

class KnownLoop : public HardwareTest, public testing::WithParamInterface<uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Hardware, KnownLoop, ways_to_read(), name_of_way);

TEST_P(KnownLoop, AMillionInstructionsCountWithin500) {
  const Set set("cycles,instructions", GetParam());
  for (int round = 0; round < 3; round++) {
    const Values values = exact_counts_of_loop(set, kMillion);
    EXPECT_GT(values[0], kMillion / 10);
    EXPECT_THAT(values[1], LoopOf(kMillion, GetParam() & ~uint64_t{TARE_FENCED} ? 2000 : 500));
    spin(kMillion);
    EXPECT_EQ(set.read(), values);
  }
}

TEST_P(KnownLoop, ResetAndAccumulateMoveTheBaseline) {
  const Set set("instructions", GetParam());
  int64_t total = 0;
  tare_detail lap{};
  ASSERT_OK(tare_start(set));
  spin(5 * kMillion);
  ASSERT_OK(tare_reset(set));
  spin(kMillion);
  ASSERT_OK(tare_accumulate(set, &total));
  spin(2 * kMillion);
  ASSERT_OK(tare_lap(set, &lap, sizeof lap));
  spin(3 * kMillion);
  EXPECT_THAT(set.stop()[0], LoopOf(3 * kMillion, kAssertions));
  EXPECT_THAT(total, LoopOf(kMillion, kAssertions));
  EXPECT_THAT(lap.value, LoopOf(2 * kMillion, kAssertions));
}

// One instruction lost or counted twice in each call would show as 10,000.
TEST_P(KnownLoop, AccumulateLosesNothing) {
  const auto outside = OutsideCounter::instructions();
  const Set set("instructions", GetParam());
  int64_t total = 0;
  int results = tare_start(set);
  const int64_t begin = outside.count();
  for (int i = 0; i < 10'000; i++) results |= tare_accumulate(set, &total);
  const int64_t spent = outside.count() - begin;
  results |= tare_accumulate(set, &total);
  EXPECT_OK(results);
  EXPECT_THAT(total, LoopOf(spent, 2000));
}

TEST_P(KnownLoop, HardwareAndSoftwareEventsShareASet) {
  const Set set("page-faults,instructions,task-clock,cycles", GetParam());
  ASSERT_OK(tare_start(set));
  spin(kMillion);
  const Values after_loop = set.read();
  touch_pages(1000);
  EXPECT_THAT(set.stop()[0], Between(1000, 1100));
  EXPECT_THAT(after_loop[1], LoopOf(kMillion, kAssertions));
  EXPECT_GT(after_loop[2], 10'000);
}

using Exact = HardwareTest;

TEST_F(Exact, PastTwoToThe32) {
  constexpr int64_t kLong = (INT64_C(1) << 32) + 100 * kMillion;
  const Set unread("instructions,cycles"), polled("instructions");
  int64_t seen = 0, previous = 0, least_step = INT64_MAX, most_step = 0;
  int results = tare_start(polled) | tare_start(unread);
  for (int step = 0; step < 16; step++, previous = seen) {
    spin(kLong / 16);
    results |= tare_read(polled, &seen);
    least_step = std::min(least_step, seen - previous);
    most_step = std::max(most_step, seen - previous);
  }
  const Values values = unread.stop();
  EXPECT_OK(results);
  EXPECT_THAT(values[0], LoopOf(kLong, 16 * 2000)) << "each poll may have had to refresh";
  EXPECT_THAT(least_step, LoopOf(kLong / 16, kAssertions));
  EXPECT_THAT(most_step, LoopOf(kLong / 16, kAssertions));
  EXPECT_THAT(exact_counts_of_loop(unread, kMillion)[0], LoopOf(kMillion));
}

// Runs `work` 100 times, and after each compares the set with the kernel's count around it.
void expect_the_kernels_count_after(const Job &work) {
  const auto outside = OutsideCounter::instructions();
  const Set set("instructions,cycles");
  std::array<int64_t, 2> values{};
  const int64_t before_start = outside.count();
  const int started = tare_start(set);
  const int64_t after_start = outside.count();
  ASSERT_OK(started);
  for (int round = 0; round < 100; round++) {
    work();
    const int64_t before_read = outside.count();
    const int result = tare_read(set, values.data());
    const int64_t after_read = outside.count();
    ASSERT_OK(result);
    ASSERT_THAT(values[0], Between(before_read - after_start, after_read - before_start));
  }
}

TEST_F(Exact, AcrossSleeps) {
  expect_the_kernels_count_after([] { nap(); });
  const Set set("instructions");
  ASSERT_OK(tare_start(set));
  for (int round = 0; round < 10; round++) {
    spin(kMillion);
    nap();
  }
  EXPECT_THAT(set.stop()[0], LoopOf(10 * kMillion, kAssertions));
}

TEST_F(Exact, UnderPreemptionByAThreadThatCountsToo) {
  const OnOneCpu place;
  std::atomic<bool> done{false};
  std::thread rival([&] {
    const Set set("instructions,instructions");
    while (!done && !HasFailure())
      EXPECT_THAT(exact_counts_of_loop(set, kMillion), testing::Each(LoopOf(kMillion, 2000)));
  });
  const int64_t switches = scheduler_switches();
  while (scheduler_switches() < switches + 10 && !HasFailure()) {
    EXPECT_THAT(exact_counts_of_loop(Set("instructions"), 50 * kMillion)[0],
                LoopOf(50 * kMillion, 2000));
    expect_the_kernels_count_after([] { spin(kMillion / 2); });
  }
  done = true;
  rival.join();
}

TEST_F(Exact, AMillionReadsAmongResetsAndYieldsNeverLeap) {
  NEEDS_EXACT_COUNTS();
  constexpr int64_t kLoop = 100;
  const auto outside = OutsideCounter::instructions();
  const Set set("instructions");
  int64_t total = 0, previous = 0, now = 0, least_step = INT64_MAX, most_step = 0;
  tare_set *const bare = set;
  int results = tare_start(bare);
  const int64_t begin = outside.count();
  for (int round = 1; round <= kMillion; round++) {
    spin(kLoop);
    results |= tare_read(bare, &now);
    if (now - previous < least_step) least_step = now - previous;
    if (now - previous > most_step) most_step = now - previous;
    previous = now;
    if (round % 1009 == 0) sched_yield();
    if (round % 10'007 == 0) usleep(1);
    if (round % 997 == 0) {
      results |= tare_accumulate(bare, &total);
      previous = 0;
    }
  }
  const int64_t spent = outside.count() - begin;
  results |= tare_accumulate(bare, &total);
  EXPECT_OK(results);
  EXPECT_GE(least_step, kLoop);
  EXPECT_LT(most_step, 5000);
  EXPECT_THAT(total, LoopOf(spent, 2000));
}

TEST_F(Exact, KernelModeCountsOnlyWhenAskedFor) {
  if (!may_count_kernel()) GTEST_SKIP() << "this user may not count kernel mode";
  const Set set("instructions,instructions:k,instructions:uk");
  ASSERT_OK(tare_start(set));
  spin(kMillion);
  for (int i = 0; i < 1000; i++) getppid();
  const Values values = set.stop();
  EXPECT_THAT(values[0], LoopOf(kMillion, 2 * kAssertions));
  EXPECT_GT(values[1], 2 * kAssertions);
  EXPECT_NEAR(values[2], values[0] + values[1], kAssertions);

  const Set both("instructions,instructions:u", TARE_WITH_KERNEL);
  ASSERT_OK(tare_start(both));
  for (int i = 0; i < 1000; i++) getppid();
  const Values split = both.stop();
  EXPECT_GT(split[0], split[1] + 2 * kAssertions);
}

using Emulated = EmulatorTest;

TEST_F(Emulated, RawCodesReachTheHardware) {
  // Retired instructions, cycles and mispredicted branches.
  const char *codes = emulates_intel() ? "r00c0,R3C:u,r00c5"
                      : emulates_amd() ? "r00c0,R76:u,r00c3"
                                       : "r0008,R11:u,r0010";
  const Values values = exact_counts_of_loop(Set(codes), kMillion);
  EXPECT_THAT(values, testing::ElementsAre(LoopOf(kMillion), LoopOf(kMillion), 0));
}

TEST_F(Emulated, AnEventThatThePmuLacksIsNotCounted) {
  const Set set("instructions,L1-icache-prefetch-misses");
  ASSERT_EQ(set.opened(), TARE_SOME_NOT_COUNTED);
  EXPECT_TRUE(mentions(tare_last_error(), {"L1-icache-prefetch-misses"}));
  EXPECT_FALSE(mentions(tare_last_error(), {"no hardware counters"}));
  const Measurement measured = measure_loop(set, kMillion);
  EXPECT_EQ(measured.result, TARE_SOME_NOT_COUNTED);
  EXPECT_THAT(measured.values, testing::ElementsAre(LoopOf(kMillion, 2000), TARE_MISSING));
  EXPECT_LT(set.detail(1).error, 0);
  EXPECT_EQ(Set("instructions,L1-icache-prefetch-misses", TARE_REQUIRE_ALL).opened(),
            set.detail(1).error);
}

TEST_F(Emulated, ASetOpenedOnAFullPmuCountsOnceItIsFreed) {
  const OnOneCpu place;
  CounterThief thief;
  const Set set("instructions");
  ASSERT_GE(set.opened(), 0) << tare_last_error();
  const Measurement starved = measure_loop(set, kMillion);
  EXPECT_EQ(starved.result, TARE_SOME_NOT_COUNTED);
  EXPECT_EQ(starved.values[0], TARE_MISSING);
  EXPECT_STRNE(set.detail().cause, "");

  thief.give_back();
  nap();  // the kernel hands out counters when the thread is next switched in
  EXPECT_THAT(exact_counts_of_loop(set, kMillion)[0], LoopOf(kMillion, 2000));
  EXPECT_EQ(set.detail().path, kUserPath);

  std::map<int64_t, int> regions_by_count;
  for (int region = 0; region < 1000; region++) regions_by_count[exact_counts_of_loop(set, 2)[0]]++;
  // A region in which the kernel rewrote the page also counts part of the refresh.
  EXPECT_THAT(regions_by_count, testing::Contains(testing::Pair(LoopOf(2, 200), testing::Ge(990))));
}

using FastPath = FastPathTest;

// After a switch the stop has to read the kernel's pages anew, which is none of the user's work.
TEST_F(FastPath, ALoopThatWasSwitchedOutStillCountsWithin500) {
  for (const uint64_t flags : {0, +TARE_FENCED}) {
    const Set set("cycles,instructions", flags);
    const timespec moment{0, 200'000};
    int64_t values[2] = {0, 0};
    nanosleep(&moment, nullptr);  // or the dynamic linker's look-up would be counted
    int results = tare_start(set);
    spin(kMillion);
    nanosleep(&moment, nullptr);
    results |= tare_stop(set, values);
    EXPECT_OK(results);
    EXPECT_THAT(values[1], LoopOf(kMillion));
  }
}

TEST_F(FastPath, IsChosenForEachGroupAndExplained) {
  const Set set("cycles,task-clock,instructions,page-faults");
  EXPECT_EQ(set.detail(0).path, kUserPath);
  EXPECT_EQ(set.detail(2).path, kUserPath);
  EXPECT_EQ(set.detail(3).path, TARE_PATH_SYSCALL);
  for (const tare_detail &detail : set.details()) EXPECT_STRNE(detail.path_reason, "");
  EXPECT_EQ(Set("cycles", TARE_SYSCALL_READS).detail().path, TARE_PATH_SYSCALL);
}

int status_of_rounds_without_syscalls(uint64_t flags, int rounds) {
  return status_of_child([=] {
    tare_set *set = nullptr;
    const tare_options options = with_flags(flags);
    int64_t values[2] = {0, 0}, totals[2] = {0, 0};
    ASSERT_OK(tare_open(&set, "cycles,instructions", &options));
    ASSERT_OK(tare_start(set));  // the first start is the one that asks for the hardware
    ASSERT_OK(tare_stop(set, values));
    ASSERT_TRUE(forbid_syscalls());
    int results = 0;
    for (int round = 0; round < rounds; round++) {
      results |= tare_start(set);
      results |= tare_read(set, values);
      results |= tare_reset(set);
      results |= tare_accumulate(set, totals);
      results |= tare_stop(set, values);
    }
    _exit(results == 0 && totals[1] >= rounds ? 0 : 1);
  });
}

TEST_F(FastPath, WithoutAClockOnThePageOnlyASwitchCostsARead) {
  const OnOneCpu place;
  const Set set("cycles,instructions");
  if (read_syscalls() < 0) GTEST_SKIP() << "this kernel does not count a thread's read() calls";
  const int64_t groups = pages_have_a_clock() ? 0 : static_cast<int64_t>(core_types().size());
  const int64_t switches = scheduler_switches();
  for (int round = 0; round < 2; round++) exact_counts_of_loop(set, 2);  // these fill the slots
  const int64_t first = read_syscalls(), reads = read_syscalls();
  for (int round = 1; round <= 2000; round++) {
    ASSERT_OK(tare_start(set));
    spin(1000);
    if (round % 20 == 0) nap();
    ASSERT_THAT(set.stop()[1], LoopOf(1000, kAssertions));
  }
  const int64_t made = read_syscalls() - reads - (reads - first);
  EXPECT_LE(made, groups * (scheduler_switches() - switches));
  EXPECT_EQ(set.detail().path, kUserPath);
}

TEST_F(FastPath, AMillionRoundsMakeNoSyscall) {
  if (is_emulated() ? emulates_kvm() : !pages_have_a_clock())
    GTEST_SKIP() << "pages have no clock here, so a switch costs a read()";
  const OnOneCpu place;
  std::atomic<bool> done{false};
  std::thread interrupter([&] {
    while (!done) usleep(2000);
  });
  EXPECT_EQ(status_of_rounds_without_syscalls(0, kMillion), 0);
  EXPECT_EQ(status_of_rounds_without_syscalls(TARE_FENCED, 10'000), 0);
  done = true;
  interrupter.join();
}

TEST_F(FastPath, TheSameFilterCatchesSetsThatDoMakeThem) {
  EXPECT_EQ(WTERMSIG(status_of_rounds_without_syscalls(TARE_SYSCALL_READS, 1)), SIGSYS);
  EXPECT_EQ(WTERMSIG(status_of_rounds_without_syscalls(TARE_NO_PARKING, 1)), SIGSYS);
}

}  // namespace
}  // namespace support
