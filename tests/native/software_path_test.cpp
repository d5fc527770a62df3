// task-clock, context switches and migrations, which are read without a system call.
#include "software_test.h"

namespace support {
namespace {

using SoftwarePath = SoftwareTest;

// The kernel's count is taken just inside and just outside the set's. The two are nearly always
// equal, and bound the right answer when a switch falls between them.
void expect_the_kernels_switch_count() {
  const Set set("task-clock,context-switches");
  ASSERT_OK(set.opened());
  EXPECT_EQ(set.detail(1).path, TARE_PATH_SOFTWARE) << set.detail(1).path_reason;
  const int64_t before_start = scheduler_switches();
  ASSERT_OK(tare_start(set));
  const int64_t after_start = scheduler_switches();
  while (scheduler_switches() < after_start + 100) {
    nap();
    const int64_t least = scheduler_switches() - after_start;
    const int64_t counted = set.read()[1];
    ASSERT_THAT(counted, Between(least, scheduler_switches() - before_start));
  }
}

void expect_the_kernels_task_clock() {
  const auto kernel = OutsideCounter::software(PERF_COUNT_SW_TASK_CLOCK);
  const Set set("task-clock,context-switches");
  const int64_t before_start = kernel.count();
  ASSERT_OK(tare_start(set));
  const int64_t after_start = kernel.count();
  for (int round = 0; round < 10; round++) {
    usleep(2000);
    set.read();
    burn_cpu(5 * kMillisecond);
    const int64_t least = kernel.count() - after_start;
    const int64_t counted = set.read()[0];
    const int64_t most = kernel.count() - before_start;
    ASSERT_THAT(counted, Between(least * 99 / 100, most * 101 / 100));
  }
}

void as_ordinary_user(const Job &body) {
  in_child([&] {
    if (!drop_privileges() || !may_count()) GTEST_SKIP() << "an ordinary user may not count here";
    body();
  });
}

TEST_F(SoftwarePath, SwitchCountsEqualTheKernels) {
  expect_the_kernels_switch_count();
}

TEST_F(SoftwarePath, SwitchCountsEqualTheKernelsForAnOrdinaryUser) {
  as_ordinary_user(expect_the_kernels_switch_count);
}

TEST_F(SoftwarePath, TaskClockIsWithinOnePercentOfTheKernels) {
  expect_the_kernels_task_clock();
}

TEST_F(SoftwarePath, TaskClockIsWithinOnePercentForAnOrdinaryUser) {
  as_ordinary_user(expect_the_kernels_task_clock);
}

TEST_F(SoftwarePath, TaskClockNeverFalls) {
  const Set set("task-clock");
  ASSERT_OK(tare_start(set));
  int64_t previous = 0, now = 0;
  for (int round = 0; round < 200'000; round++, previous = now) {
    if (round % 1000 == 0) nap();
    ASSERT_OK(tare_read(set, &now));
    ASSERT_GE(now, previous);
  }
  EXPECT_GT(now, 0);
}

TEST_F(SoftwarePath, MigrationsAreCounted) {
  if (!may_count_kernel()) GTEST_SKIP() << "this user may not count kernel mode";
  OnOneCpu place;
  const Set set("cpu-migrations");
  EXPECT_EQ(set.detail().path, TARE_PATH_SOFTWARE);
  ASSERT_OK(tare_start(set));
  for (int moves = 1; moves <= 10; moves++) {
    if (!place.migrate()) GTEST_SKIP() << "there is only one processor to run on";
    EXPECT_EQ(set.read()[0], moves);
  }
}

// Counted in user mode only, these events would stay at a believable zero.
TEST_F(SoftwarePath, KernelEventsAreRightOrFlaggedForAnOrdinaryUser) {
  as_ordinary_user([] {
    for (const tare_options &options :
         {with_flags(0), with_flags(TARE_SYSCALL_READS), in_scope(TARE_SCOPE_INHERIT),
          in_scope(TARE_SCOPE_PROCESS), in_scope(TARE_SCOPE_TASK, thread_id())}) {
      OnOneCpu place;
      const Set set("task-clock,context-switches,cpu-migrations,context-switches:u", options);
      ASSERT_GE(tare_start(set), 0) << tare_last_error();
      int moves = 0;
      while (moves < 10 && place.migrate()) moves++;
      for (const tare_detail &detail : set.details()) {
        SCOPED_TRACE(std::string(detail.name) + " in scope " + std::to_string(options.scope));
        if (detail.status == TARE_NOT_COUNTED) {
          EXPECT_STRNE(detail.cause, "");
        } else {
          EXPECT_GE(detail.value, moves);
        }
      }
    }
  });
}

TEST_F(SoftwarePath, ReadsStayOutOfTheKernel) {
  if (read_syscalls() < 0) GTEST_SKIP() << "this kernel does not count a thread's read() calls";
  constexpr int kReads = 20'000;
  const auto syscalls_with = [](uint64_t flags) {
    const Set set("task-clock,context-switches", flags);
    Values values(2);
    EXPECT_OK(tare_start(set));
    const int64_t before = read_syscalls();
    for (int i = 0; i < kReads; i++) tare_read(set, values.data());
    return read_syscalls() - before;
  };
  EXPECT_THAT(syscalls_with(TARE_SYSCALL_READS), Between(kReads, 2 * kReads + 10));
  // Each switch costs a read(), and so does keeping the clock from drifting.
  EXPECT_LT(syscalls_with(0), kReads / 20);
}

}  // namespace
}  // namespace support
