// Whose work a set counts.
#include <list>

#include "software_test.h"

namespace support {
namespace {

using Scopes = SoftwareTest;

// A new thread or process takes faults of its own, hundreds of them under a sanitizer.
constexpr int64_t kShare = 4 * kPages;
testing::Matcher<int64_t> Shares(int64_t count) {
  return FaultsOf(count * kShare, kShare / 2);
}
void touch_a_share() {
  touch_pages(kShare);
}

TEST_F(Scopes, TheDefaultIsThisThreadAlone) {
  const Set set("page-faults");
  ASSERT_OK(tare_start(set));
  touch_a_share();
  in_thread(touch_a_share);
  in_child(touch_a_share);
  EXPECT_THAT(set.stop()[0], Shares(1));
}

TEST_F(Scopes, InheritAddsLaterThreadsLivingOrEnded) {
  Worker earlier(Worker::kThread, touch_a_share);
  const Set set("page-faults", in_scope(TARE_SCOPE_INHERIT));
  EXPECT_EQ(set.detail().path, TARE_PATH_SYSCALL);
  Worker later(Worker::kThread, touch_a_share);
  for (int round = 0; round < 2; round++) {
    ASSERT_OK(tare_start(set));
    earlier.do_job();
    touch_a_share();
    later.do_job();
    in_thread(touch_a_share);
    EXPECT_THAT(set.stop()[0], Shares(3));
  }
}

TEST_F(Scopes, ChildProcessesCountOnlyWhenAskedFor) {
  for (const tare_scope scope : {TARE_SCOPE_INHERIT, TARE_SCOPE_PROCESS}) {
    const Set without("page-faults", in_scope(scope));
    const Set with("page-faults", in_scope(scope, 0, TARE_WITH_CHILDREN));
    ASSERT_OK(tare_start(without));
    ASSERT_OK(tare_start(with));
    in_child(touch_a_share);
    EXPECT_THAT(without.stop()[0], Shares(0));
    EXPECT_THAT(with.stop()[0], Shares(1));
  }
}

TEST_F(Scopes, AWarmThreadPoolIsCountedInFullEveryTime) {
  std::list<Worker> pool;
  for (int i = 0; i < 4; i++)
    pool.emplace_back(Worker::kThread, [] { touch_pages(kPages); }).do_job();
  for (int opening = 0; opening < 2; opening++) {
    const Set set("page-faults", in_scope(TARE_SCOPE_PROCESS));
    for (int round = 0; round < 2; round++) {
      ASSERT_OK(tare_start(set));
      for (Worker &worker : pool) worker.do_job();
      EXPECT_THAT(set.stop()[0], FaultsOf(4 * kPages, kPages / 2));
    }
  }
}

TEST_F(Scopes, TheProcessIncludesThreadsThatEndAndThoseThatOthersStart) {
  Worker parent(Worker::kThread, [] { in_thread(touch_a_share); });
  Worker short_lived(Worker::kThread, touch_a_share);
  const Set set("page-faults", in_scope(TARE_SCOPE_PROCESS));
  ASSERT_OK(tare_start(set));
  parent.do_job();
  short_lived.do_job();
  short_lived.end();
  EXPECT_THAT(set.stop()[0], Shares(2));
}

TEST_F(Scopes, AnotherProcessIsCountedAndItsCountOutlivesIt) {
  for (const tare_scope scope : {TARE_SCOPE_PROCESS, TARE_SCOPE_TASK}) {
    Worker child(Worker::kProcess, touch_a_share);
    const Set set("page-faults,task-clock", in_scope(scope, child.id()));
    ASSERT_OK(tare_start(set));
    EXPECT_EQ(set.detail(1).path, TARE_PATH_SYSCALL);
    EXPECT_STRNE(set.detail(1).path_reason, "");
    touch_a_share();
    child.do_job();
    EXPECT_THAT(set.read()[0], Shares(1));
    child.do_job();
    child.end();
    EXPECT_THAT(set.stop()[0], Shares(2));
  }
}

TEST_F(Scopes, ATaskThatNeverRanCountsAnExactZero) {
  Worker child(Worker::kProcess, [] {});
  kill(child.id(), SIGSTOP);
  waitpid(child.id(), nullptr, WUNTRACED);
  const Set set("page-faults", in_scope(TARE_SCOPE_TASK, child.id()));
  EXPECT_OK(tare_start(set));
  EXPECT_EQ(set.stop()[0], 0);
  kill(child.id(), SIGCONT);
}

TEST_F(Scopes, FlagsChooseWhetherNewThreadsCount) {
  Worker parent(Worker::kThread, [] {
    touch_a_share();
    in_thread(touch_a_share);
  });
  const Set present("page-faults", in_scope(TARE_SCOPE_PROCESS, 0, TARE_NO_INHERIT));
  const Set family("page-faults", in_scope(TARE_SCOPE_TASK, parent.id(), TARE_WITH_CHILDREN));
  ASSERT_OK(tare_start(present));
  ASSERT_OK(tare_start(family));
  parent.do_job();
  EXPECT_THAT(present.stop()[0], Shares(1));
  EXPECT_THAT(family.stop()[0], Shares(2));
}

TEST_F(Scopes, AResumedSetKeepsItsCountsAndLeavesOutThePauses) {
  Worker child(Worker::kProcess, touch_a_share);
  const Set set("page-faults", in_scope(TARE_SCOPE_PROCESS, child.id()));
  for (int64_t stretch = 1; stretch <= 3; stretch++) {
    ASSERT_OK(tare_resume(set));
    EXPECT_EQ(tare_resume(set), -EALREADY);
    child.do_job();
    EXPECT_THAT(set.stop()[0], Shares(stretch));
    child.do_job();
  }
  ASSERT_OK(tare_start(set));
  EXPECT_THAT(set.stop()[0], Shares(0));
  EXPECT_TRUE(fails_with(tare_resume(Set("page-faults")), EINVAL, {"tare_accumulate"}));
}

TEST_F(Scopes, ATaskIsOneThread) {
  Worker chosen(Worker::kThread, touch_a_share), other(Worker::kThread, touch_a_share);
  const Set set("page-faults", in_scope(TARE_SCOPE_TASK, chosen.id()));
  ASSERT_OK(tare_start(set));
  chosen.do_job();
  other.do_job();
  touch_a_share();
  EXPECT_THAT(set.stop()[0], Shares(1));
}

TEST_F(Scopes, StartOnExecLeavesOutWhatCameBefore) {
  for (const tare_scope scope : {TARE_SCOPE_PROCESS, TARE_SCOPE_TASK}) {
    Worker child(Worker::kProcess, [] {
      touch_a_share();
      execlp("true", "true", nullptr);
    });
    const Set set("page-faults", in_scope(scope, child.id(), TARE_START_ON_EXEC));
    ASSERT_OK(tare_start(set));
    child.do_job();
    child.end();
    EXPECT_THAT(set.stop()[0], Between(1, kShare / 2));
  }
}

TEST_F(Scopes, AProcessThatHasGoneIsNamed) {
  Worker child(Worker::kProcess, [] {});
  child.end();
  for (const tare_scope scope : {TARE_SCOPE_PROCESS, TARE_SCOPE_TASK}) {
    EXPECT_TRUE(fails_with(Set("page-faults", in_scope(scope, child.id())).opened(), ESRCH,
                           {std::to_string(child.id()).c_str()}));
    EXPECT_LT(Set("page-faults", in_scope(scope, -1)).opened(), 0);
  }
}

TEST_F(Scopes, ACpuCountsWhateverRunsOnIt) {
  const OnOneCpu place;
  const std::string cpu = std::to_string(place.cpu());
  Worker child(Worker::kProcess, touch_a_share);
  tare_options options = in_scope(TARE_SCOPE_CPU);
  for (const char *cpus : {cpu.c_str(), static_cast<const char *>(nullptr)}) {
    options.cpus = cpus;
    const Set set("page-faults", options);
    if (set.opened() == -EACCES && kernel_setting("perf_event_paranoid") > 0)
      GTEST_SKIP() << "this user may not count a whole processor";
    ASSERT_OK(tare_start(set));
    touch_a_share();
    child.do_job();
    EXPECT_GE(set.stop()[0], 2 * kShare);
    EXPECT_EQ(set.detail().path, TARE_PATH_SYSCALL);
  }
}

TEST_F(Scopes, ABadCpuListIsRefused) {
  tare_options options = in_scope(TARE_SCOPE_CPU);
  for (const char *cpus : {"", "x", "1-0", "-1", "0-", "0;1", "99999999999999999999", "60000"}) {
    options.cpus = cpus;
    EXPECT_LT(Set("page-faults", options).opened(), 0) << cpus;
    EXPECT_TRUE(mentions(tare_last_error(), {"CPU"}));
  }
}

}  // namespace
}  // namespace support
