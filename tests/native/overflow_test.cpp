#include "software_test.h"
#include "support/overflowing_set.h"
#include "support/privileges.h"
#include "support/sanitizers.h"

namespace {

using namespace support;

class Overflow : public SoftwareTest {
 protected:
  void SetUp() override {
    if (kSignalsAreHeldBack) GTEST_SKIP() << "ThreadSanitizer holds signals back";
    SoftwareTest::SetUp();
  }
};

Values count_touches(tare_set *set, int64_t pages) {
  Values values(tare_event_count(set), -1);
  EXPECT_OK(tare_start(set));
  touch_pages(pages);
  EXPECT_OK(tare_stop(set, values.data()));
  return values;
}

void mask_signal(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, TARE_OVERFLOW_SIGNAL);
  pthread_sigmask(how, &signals, nullptr);
}

TEST_F(Overflow, EachEventHasItsOwnPeriodAndKeepsItsTotal) {
  OverflowingSet set("page-faults,task-clock,minor-faults", {100, 0, 250});
  ASSERT_OK(set.opened);
  const Values totals = count_touches(set, 10'000);
  EXPECT_THAT(totals[0], FaultsOf(10'000));
  EXPECT_THAT(totals[2], FaultsOf(10'000));
  EXPECT_EQ(set.calls, (Values{totals[0] / 100, 0, totals[2] / 250}));
}

TEST_F(Overflow, OnSwitchesThatThisUserCannotSeeIsRefused) {
  if (kernel_setting("perf_event_paranoid") != 2) GTEST_SKIP() << "the paranoid level is not 2";
  in_child([] {
    if (!drop_privileges()) GTEST_SKIP() << "root cannot become another user here";
    const OverflowingSet set("task-clock,context-switches", {0, 10});
    EXPECT_EQ(set.opened, -EACCES);
    EXPECT_THAT(tare_last_error(), testing::HasSubstr("perf_event_paranoid"));
  });
}

TEST_F(Overflow, CopiesOfOneEventOverflowApart) {
  OverflowingSet set("page-faults,page-faults,page-faults", {0, 100, 300});
  const Values totals = count_touches(set, kPages);
  EXPECT_EQ(set.calls, (Values{0, totals[0] / 100, totals[0] / 300}));
}

TEST_F(Overflow, AFormulaBesideItsOperandLeavesThePeriodAlone) {
  OverflowingSet set("twice = 2 * faults, faults", {0, 100});
  const Values totals = count_touches(set, kPages);
  EXPECT_EQ(set.calls, (Values{0, totals[1] / 100}));
}

TEST_F(Overflow, CallsComeOnTheCountedThread) {
  std::vector<std::thread> threads;
  for (int i = 1; i <= 4; i++)
    threads.emplace_back([i] {
      OverflowingSet set("page-faults", {50});
      const int64_t total = count_touches(set, i * kPages)[0];
      EXPECT_THAT(total, FaultsOf(i * kPages));
      EXPECT_EQ(set.calls[0], total / 50);
      EXPECT_EQ(set.calls_on_other_threads, 0);
    });
  for (std::thread &thread : threads) thread.join();
}

TEST_F(Overflow, AStoppedSetIsSilentAndAStartBeginsThePeriodAnew) {
  OverflowingSet set("page-faults", {1000});
  for (int run = 0; run < 3; run++) {
    count_touches(set, 600);
    EXPECT_EQ(advancing_descriptors(), 0);
    touch_pages(kPages);
  }
  EXPECT_EQ(set.calls[0], 0);
}

TEST_F(Overflow, GivesTheAddressOfTheFaultingCode) {
  OverflowingSet set("page-faults", {500});
  count_touches(set, kPages);
  const auto code = reinterpret_cast<uintptr_t>(&touch_pages);
  EXPECT_LT(set.last_address - code, 1024U);
}

TEST_F(Overflow, AClockOverflowsAndIsStillReadInUserMode) {
  OverflowingSet set("task-clock", {kMillisecond});
  int64_t total = 0;
  ASSERT_OK(tare_start(set));
  while (set.calls[0] < 10 && total < 5000 * kMillisecond) {
    spin(1'000'000);
    ASSERT_OK(tare_read(set, &total));
  }
  tare_detail detail{};
  ASSERT_OK(tare_details(set, &detail, sizeof detail));
  EXPECT_EQ(detail.path, TARE_PATH_SOFTWARE);
  EXPECT_THAT(set.calls[0], Between(10, detail.value / kMillisecond + 1));
}

TEST_F(Overflow, TheHandlerSeesTheCountAtItsOverflow) {
  static Values seen;
  seen.reserve(100);
  OverflowingSet set("page-faults", {400});
  set.also = [](OverflowingSet &self) {
    int64_t value = -1;
    tare_read(self, &value);
    seen.push_back(value);
  };
  count_touches(set, kPages);
  EXPECT_THAT(seen, testing::ElementsAre(FaultsOf(400, 20), FaultsOf(800, 20)));
}

TEST_F(Overflow, TheHandlerCanCloseItsSet) {
  const std::string before = held_resources();
  OverflowingSet set("page-faults,minor-faults", {100, 100});
  set.also = [](OverflowingSet &self) { tare_close(std::exchange(self.set, nullptr)); };
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  EXPECT_EQ(set.calls[0], 1);
  EXPECT_EQ(held_resources(), before);
}

TEST_F(Overflow, EveryOverflowWhileTheSignalIsBlockedIsCalledOrCounted) {
  OverflowingSet set("page-faults", {2});
  int64_t total = 0;
  mask_signal(SIG_BLOCK);
  ASSERT_OK(tare_start(set));
  touch_pages(20 * kPages);
  mask_signal(SIG_UNBLOCK);
  touch_pages(10);
  ASSERT_OK(tare_stop(set, &total));
  EXPECT_THAT(total, FaultsOf(20 * kPages));
  EXPECT_GT(set.missed, 0);
  EXPECT_THAT(set.calls[0] + set.missed, Between(total / 2, total / 2 + 5));
}

TEST_F(Overflow, AForkedChildGetsNoCallsAndLeavesTheParentsAlone) {
  OverflowingSet set("page-faults", {100});
  ASSERT_OK(tare_start(set));
  in_child([&] {
    const int64_t before = set.calls[0];
    touch_pages(kPages);
    raise(TARE_OVERFLOW_SIGNAL);
    EXPECT_EQ(set.calls[0], before);
    EXPECT_OK(tare_close(set));
  });
  const int64_t before = set.calls[0];
  touch_pages(kPages);
  EXPECT_THAT(set.calls[0] - before, Between(10, 12));
}

TEST_F(Overflow, ASetOutlivesItsThread) {
  const std::string before = held_resources();
  std::unique_ptr<OverflowingSet> set;
  in_thread([&] {
    set = std::make_unique<OverflowingSet>("page-faults", std::vector<uint64_t>{100});
    EXPECT_OK(tare_start(*set));
    touch_pages(kPages);
  });
  int64_t total = 0;
  EXPECT_OK(tare_read(*set, &total));
  EXPECT_THAT(total, FaultsOf(kPages));
  set.reset();
  EXPECT_EQ(held_resources(), before);
}

TEST_F(Overflow, RefusesWhatCannotWork) {
  const std::string before = held_resources();
  EXPECT_TRUE(fails_with(OverflowingSet("page-faults", {1, 2}).opened, EINVAL, {"2 periods"}));
  EXPECT_TRUE(fails_with(OverflowingSet("page-faults", {UINT64_MAX}).opened, EINVAL, {"period"}));
  EXPECT_TRUE(fails_with(OverflowingSet("page-faults", {1}, in_scope(TARE_SCOPE_INHERIT)).opened,
                         EINVAL, {"TARE_SCOPE_THREAD"}));
  EXPECT_LT(OverflowingSet("cs,nonsense", {1, 1}, with_flags(TARE_ALLOW_MISSING)).opened, 0);
  EXPECT_TRUE(mentions(tare_last_error(), {"nonsense"}));
  EXPECT_TRUE(fails_with(OverflowingSet("twice = 2 * faults", {1}).opened, EINVAL, {"plain"}));
  tare_set *set = nullptr;
  EXPECT_TRUE(
      fails_with(tare_open_with_overflow(&set, "faults", nullptr, nullptr), EINVAL, {"handler"}));
  EXPECT_EQ(held_resources(), before);
}

}  // namespace
