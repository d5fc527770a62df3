// Sets used from other threads, after their thread has ended, and in signal handlers.
#include <atomic>
#include <memory>

#include "software_test.h"
#include "support/signal_timer.h"

namespace support {
namespace {

using Threads = SoftwareTest;

TEST_F(Threads, EachCountsItsOwnWork) {
  std::vector<std::thread> threads;
  for (int64_t shares = 1; shares <= 4; shares++)
    threads.emplace_back([shares] {
      const Set set("page-faults,task-clock");
      ASSERT_OK(tare_start(set));
      touch_pages(shares * kPages);
      EXPECT_THAT(set.stop()[0], FaultsOf(shares * kPages));
    });
  for (std::thread &thread : threads) thread.join();
}

TEST_F(Threads, EachHasItsOwnLastError) {
  ASSERT_LT(Set("first-mistake").opened(), 0);
  in_thread([] {
    EXPECT_STREQ(tare_last_error(), "");
    EXPECT_LT(Set("second-mistake").opened(), 0);
  });
  EXPECT_OK(Set("task-clock").opened());
  EXPECT_TRUE(mentions(tare_last_error(), {"first-mistake"}));
}

TEST_F(Threads, AnotherThreadReadsTheOwnersCounts) {
  const auto kernel = OutsideCounter::software(PERF_COUNT_SW_TASK_CLOCK);
  const Set set("page-faults,task-clock");
  Values seen;
  Worker reader(Worker::kThread, [&] {
    touch_pages(2 * kPages);
    burn_cpu(30 * kMillisecond);
    seen = set.read();
  });
  const int64_t before_start = kernel.count();
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  reader.do_job();
  reader.end();
  EXPECT_THAT(seen.at(0), FaultsOf(kPages));
  EXPECT_THAT(seen.at(1), Between(1, (kernel.count() - before_start) * 101 / 100));
}

TEST_F(Threads, AnotherThreadNeverReportsItsOwnSwitches) {
  in_child([] {
    if (!drop_privileges() || !may_count()) GTEST_SKIP() << "an ordinary user may not count here";
    const Set set("context-switches");
    const int64_t before_start = scheduler_switches();
    ASSERT_OK(tare_start(set));
    const int64_t after_start = scheduler_switches();
    nap(20);
    const int64_t least = scheduler_switches() - after_start;
    tare_detail seen{};
    in_thread([&] {
      nap(200);
      seen = set.detail();
    });
    if (seen.status == TARE_NOT_COUNTED) {
      EXPECT_TRUE(mentions(seen.cause, {"thread"}));
    } else {
      EXPECT_THAT(seen.value, Between(least, scheduler_switches() - before_start));
    }
  });
}

TEST_F(Threads, OnlyTheOwnerChangesASet) {
  const Set running("page-faults"), stopped("page-faults");
  ASSERT_OK(tare_start(running));
  touch_pages(4 * kPages);
  in_thread([&] {
    int64_t value = 0;
    tare_detail detail{};
    EXPECT_TRUE(fails_with(tare_start(stopped), EPERM, {"thread"}));
    EXPECT_TRUE(fails_with(tare_reset(running), EPERM, {"thread"}));
    EXPECT_TRUE(fails_with(tare_accumulate(running, &value), EPERM, {"thread"}));
    EXPECT_TRUE(fails_with(tare_lap(running, &detail, sizeof detail), EPERM, {"thread"}));
    EXPECT_TRUE(fails_with(tare_stop(running, &value), EPERM, {"thread"}));
  });
  EXPECT_THAT(running.stop()[0], FaultsOf(4 * kPages, kPages));
}

TEST_F(Threads, AnyThreadDrivesASetOfAnotherScope) {
  const Set set("page-faults", in_scope(TARE_SCOPE_TASK, thread_id()));
  in_thread([&] { EXPECT_OK(tare_start(set)); });
  touch_pages(4 * kPages);
  in_thread([&] { EXPECT_THAT(set.stop()[0], FaultsOf(4 * kPages, kPages)); });
}

TEST_F(Threads, AReaderAndTheOwnerDoNotDisturbEachOther) {
  const Set set("page-faults,task-clock");
  std::atomic<int> reads{0};
  std::atomic<bool> done{false};
  std::thread reader([&] {
    while (reads == 0) nap();
    for (int64_t previous = 0; !done; reads++) {
      const int64_t faults = set.read()[0];
      EXPECT_GE(faults, previous);
      previous = faults;
    }
  });
  EXPECT_OK(tare_start(set));
  reads = 1;
  int64_t touched = 0;
  for (Values previous{0, 0}, now{0, 0}; reads < 1000 || touched < kPages; previous = now) {
    touch_pages(10);
    touched += 10;
    EXPECT_OK(tare_read(set, now.data()));
    EXPECT_GE(now[0], previous[0] + 10);
    EXPECT_GT(now[1], previous[1]);
  }
  done = true;
  reader.join();
  EXPECT_THAT(set.stop()[0], FaultsOf(touched, touched));
}

TEST_F(Threads, AReaderNeverMixesTwoOfTheOwnersIntervals) {
  const auto kernel = OutsideCounter::software(PERF_COUNT_SW_TASK_CLOCK);
  const Set set("task-clock");
  ASSERT_OK(tare_start(set));
  std::atomic<bool> done{false};
  std::thread reader([&] {
    for (int i = 0; i < 5000 && !HasFailure(); i++) {
      int64_t value = 0;
      const int result = tare_read(set, &value);
      if (result == -EAGAIN) continue;
      EXPECT_OK(result);
      EXPECT_THAT(value, Between(0, kernel.count() * 101 / 100));
    }
    done = true;
  });
  while (!done) {
    tare_reset(set);
    spin(2000);
    tare_stop(set, nullptr);
    spin(2000);
    tare_start(set);
    spin(2000);
  }
  reader.join();
}

TEST_F(Threads, ASetOutlivesItsThreadWithItsCountsButNoKernelResources) {
  const std::string before = held_resources();
  std::unique_ptr<Set> set;
  in_thread([&] {
    set = std::make_unique<Set>("page-faults,task-clock");
    ASSERT_OK(tare_start(*set));
    touch_pages(kPages);
  });
  EXPECT_EQ(held_resources(), before);
  const Values last = set->read();
  EXPECT_THAT(last[0], FaultsOf(kPages));
  // A new thread usually gets the ended one's stack, and with it the same thread pointer.
  in_thread([&] {
    touch_pages(kPages);
    EXPECT_EQ(set->read(), last);
    EXPECT_LT(tare_start(*set), 0);
  });
}

TEST_F(Threads, AnotherThreadClosesARunningOrParkedSet) {
  const std::string before = held_resources();
  Set running("task-clock"), parked("task-clock");
  ASSERT_OK(tare_start(running));
  ASSERT_OK(tare_start(parked));
  ASSERT_OK(tare_stop(parked, nullptr));
  in_thread([&] {
    EXPECT_OK(running.close());
    EXPECT_OK(parked.close());
  });
  EXPECT_EQ(held_resources(), before);
  const Set next("task-clock");
  ASSERT_OK(tare_start(next));
  EXPECT_GE(next.stop()[0], 0);
}

TEST_F(Threads, ClosingRacesSafelyWithTheOwnersOtherSetsAndItsExit) {
  const std::string before = held_resources();
  for (int round = 0; round < 50; round++) {
    std::atomic<tare_set *> handed_over{nullptr};
    std::thread owner([&] {
      tare_set *parked = nullptr;
      if (tare_open(&parked, "task-clock", nullptr) < 0) abort();
      const Set other("task-clock");
      EXPECT_OK(tare_start(parked));
      EXPECT_OK(tare_stop(parked, nullptr));
      handed_over = parked;
      if (round % 2 == 0) return;
      EXPECT_OK(tare_start(other));
      other.stop();
    });
    while (handed_over == nullptr) sched_yield();
    EXPECT_OK(tare_close(handed_over));
    owner.join();
  }
  EXPECT_EQ(held_resources(), before);
}

// Both counts have the same faults, so a difference is two baselines. The timer holds the reader up
// at any instruction, while the owner goes on.
TEST_F(Threads, AReaderNeverTakesAFormulasOperandsFromTwoBaselines) {
  constexpr int64_t kFaults = 20;
  const Set set("a = faults - minor-faults, b = minor-faults - faults", TARE_REQUIRE_FAST);
  ASSERT_OK(tare_start(set));
  std::atomic<bool> done{false};
  std::atomic<int64_t> widest{0};
  std::thread reader([&] {
    for (std::array<int64_t, 2> values{}; !done;)
      if (tare_read(set, values.data()) >= 0)
        widest = std::max({widest.load(), values[0], values[1]});
  });
  sigset_t alarm{}, before{};
  sigaddset(&alarm, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &alarm, &before);
  {
    const SignalTimer timer([](int) { spin(100'000); }, 150);
    for (int round = 0; round < 2000; round++) {
      touch_pages(kFaults);
      tare_reset(set);
    }
  }
  done = true;
  reader.join();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  EXPECT_LT(widest, kFaults / 2);
}

using Signals = SoftwareTest;

TEST_F(Signals, AHandlerReadsInTheMiddleOfARead) {
  static tare_set *shared;
  static std::atomic<int64_t> latest, handled, wrong;
  const Set set("task-clock,context-switches");
  shared = set;
  latest = handled = wrong = 0;
  ASSERT_OK(tare_start(set));
  const SignalTimer timer(
      [](int) {
        std::array<int64_t, 2> values{};
        if (tare_read(shared, values.data()) != 0 || values[0] < latest) wrong++;
        latest = values[0];
        handled++;
      },
      200);
  for (Values values(2); handled < 500;) {
    const int64_t least = latest;
    ASSERT_OK(tare_read(set, values.data()));
    ASSERT_GE(values[0], least);
    latest = values[0];
  }
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace support
