// A counter register belongs to whatever runs now, so nobody but the counted thread may read it.
#include <atomic>
#include <memory>

#include "hardware_test.h"
#include "support/signal_timer.h"

namespace support {
namespace {

using Owners = HardwareTest;

constexpr int64_t kJob = 50 * kMillion;

// Spins and reads until the worker's job is done, and gives the last count.
int64_t poll_while_spinning(const Set &set, Worker &worker) {
  const Set own("instructions");
  EXPECT_OK(tare_start(own));
  int64_t previous = 0;
  int rises = 0;
  worker.begin_job();
  for (bool done = false; !done;) {
    done = worker.job_is_done();
    spin(kMillion / 4);
    const int64_t now = set.read()[0];
    EXPECT_GE(now, previous);
    if (now > previous) rises++;
    previous = now;
  }
  EXPECT_GE(rises, is_emulated() && !counts_run_high() ? 3 : 1);
  return previous;
}

TEST_F(Owners, AnAttachedProcessIsPolledBySyscall) {
  Worker child(Worker::kProcess, [] { spin(kJob); });
  for (const tare_scope scope : {TARE_SCOPE_PROCESS, TARE_SCOPE_TASK}) {
    const Set set("instructions", in_scope(scope, child.id()));
    ASSERT_OK(tare_start(set));
    EXPECT_EQ(set.detail().path, TARE_PATH_SYSCALL);
    EXPECT_THAT(poll_while_spinning(set, child), LoopOf(kJob, kAssertions));
    ASSERT_OK(tare_reset(set));
    in_thread([&] { EXPECT_THAT(poll_while_spinning(set, child), LoopOf(kJob, kAssertions)); });
  }
}

TEST_F(Owners, ASiblingPollsAThreadThatReadsItself) {
  std::atomic<Set *> shared{nullptr};
  Worker owner(Worker::kThread, [&] {
    if (shared == nullptr) {
      auto *set = new Set("instructions");
      tare_start(*set);
      shared = set;
      return;
    }
    int64_t previous = 0, now = 0;
    for (int part = 0; part < 10; part++, previous = now) {
      spin(kJob / 10);
      if (tare_read(*shared, &now) != 0 || now - previous < kJob / 10) FAIL() << now - previous;
    }
  });
  owner.do_job();
  const std::unique_ptr<Set> set(shared);
  EXPECT_THAT(poll_while_spinning(*set, owner), LoopOf(kJob, kAssertions));
}

TEST_F(Owners, WiderScopesAddUpTheirThreads) {
  Worker earlier(Worker::kThread, [] { spin(4 * kMillion); });
  const Set inherit("instructions", in_scope(TARE_SCOPE_INHERIT));
  const Set process("instructions", in_scope(TARE_SCOPE_PROCESS));
  ASSERT_OK(tare_start(inherit));
  ASSERT_OK(tare_start(process));
  spin(kMillion);
  in_thread([] { spin(2 * kMillion); });
  earlier.do_job();
  EXPECT_THAT(inherit.stop()[0], LoopOf(3 * kMillion, 10 * kAssertions));
  EXPECT_THAT(process.stop()[0], LoopOf(7 * kMillion, 10 * kAssertions));
}

TEST_F(Owners, ACpuCountsOtherProcessesToo) {
  const OnOneCpu place;
  Worker child(Worker::kProcess, [] { spin(2 * kMillion); });
  const Set set("instructions", in_scope(TARE_SCOPE_CPU));
  if (set.opened() == -EACCES) GTEST_SKIP() << "this user may not count a whole processor";
  ASSERT_OK(tare_start(set));
  spin(kMillion);
  child.do_job();
  EXPECT_THAT(set.stop()[0], LoopOf(3 * kMillion, is_emulated() ? kMillion : INT64_MAX / 2));
}

TEST_F(Owners, AForkedChildIsRefusedBeforeItTouchesAPage) {
  const auto bare_clone = [] {
    return static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  };
  for (pid_t (*fork_call)() : std::array<pid_t (*)(), 2>{fork, bare_clone}) {
    Set set("instructions");
    ASSERT_OK(tare_start(set));
    set.read();
    in_child(
        [&] {
          int64_t value = 0;
          EXPECT_LT(tare_read(set, &value), 0);
          EXPECT_LT(tare_reset(set), 0);
          EXPECT_LT(tare_accumulate(set, &value), 0);
          EXPECT_LT(tare_stop(set, &value), 0);
          EXPECT_THAT(exact_counts_of_loop(Set("instructions"), kJob)[0], LoopOf(kJob, 2000));
          EXPECT_OK(set.close());
        },
        fork_call);
    spin(kMillion);
    EXPECT_THAT(set.stop()[0], LoopOf(kMillion, 10 * kAssertions));
  }
}

TEST_F(Owners, ANewThreadIsNotTakenForOneThatHasEnded) {
  const std::string before = held_resources();
  std::unique_ptr<Set> set;
  in_thread([&] {
    set = std::make_unique<Set>("instructions");
    ASSERT_OK(tare_start(*set));
    spin(kMillion);
  });
  EXPECT_EQ(held_resources(), before);
  in_thread([&] {
    spin(kMillion);
    EXPECT_THAT(set->read()[0], LoopOf(kMillion, kAssertions));
  });
}

// The handler sleeps now and then, so that it refreshes what the interrupted read was using.
TEST_F(Owners, ASignalHandlerReadsInTheMiddleOfARead) {
  static tare_set *shared;
  static std::atomic<int64_t> latest, handled, wrong;
  static const auto check_a_read = [] {
    int64_t values[2] = {0, 0};
    const int64_t least = latest;
    if (tare_read(shared, values) != 0 || values[1] < least || values[1] > least + kMillion)
      wrong++;
    latest = values[1];
  };
  const Set set("cycles,instructions");
  shared = set;
  latest = handled = wrong = 0;
  ASSERT_OK(tare_start(set));
  const SignalTimer timer(
      [](int) {
        const timespec moment{0, 1};
        if (++handled % 4 == 0) nanosleep(&moment, nullptr);
        check_a_read();
      },
      97);
  while (handled < 2000) check_a_read();
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace support
