// Misuse and lack of resources: an errno, a message that helps, and nothing left open.
#include "software_test.h"
#include "support/syscall_filter.h"

namespace support {
namespace {

class BadInput : public SoftwareTest {
 protected:
  void TearDown() override { EXPECT_EQ(held_resources(), before_); }

 private:
  std::string before_ = held_resources();
};

TEST_F(BadInput, ANullSet) {
  int64_t value = 0;
  tare_detail detail{};
  tare_statistics statistics{sizeof statistics, 0, 0, 0};
  EXPECT_TRUE(fails_with(tare_open(nullptr, "task-clock", nullptr), EINVAL, {"pointer"}));
  EXPECT_TRUE(fails_with(tare_start(nullptr), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_read(nullptr, &value), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with((tare_read)(nullptr, &value), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_reset(nullptr), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_accumulate(nullptr, &value), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_stop(nullptr, &value), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_details(nullptr, &detail, sizeof detail), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_lap(nullptr, &detail, sizeof detail), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_event_count(nullptr), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_get_statistics(nullptr, &statistics), EINVAL, {"null"}));
  EXPECT_OK(tare_close(nullptr));
}

TEST_F(BadInput, NowhereToPutTheResultLosesNoCounts) {
  const Set set("page-faults");
  tare_detail detail{};
  tare_statistics unsized{};
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  EXPECT_TRUE(fails_with(tare_read(set, nullptr), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_accumulate(set, nullptr), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_details(set, nullptr, sizeof detail), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_lap(set, nullptr, sizeof detail), EINVAL, {"null"}));
  EXPECT_TRUE(fails_with(tare_get_statistics(set, nullptr), EINVAL, {"tare_statistics"}));
  EXPECT_TRUE(fails_with(tare_lap(set, &detail, 0), EINVAL, {"size"}));
  EXPECT_TRUE(fails_with(tare_get_statistics(set, &unsized), EINVAL, {"size"}));
  EXPECT_THAT(set.stop()[0], FaultsOf(kPages));
}

TEST_F(BadInput, AFailedOpenClearsThePointer) {
  const Set other("task-clock");
  for (const char *events : {static_cast<const char *>(nullptr), "", "task-clock,no-such-event"}) {
    tare_set *set = other;
    EXPECT_LT(tare_open(&set, events, nullptr), 0);
    EXPECT_EQ(set, nullptr);
  }
}

TEST_F(BadInput, CallsBeforeTheFirstStart) {
  const Set set("task-clock");
  int64_t value = 7;
  EXPECT_TRUE(fails_with(tare_stop(set, &value), EINVAL, {"tare_start"}));
  EXPECT_TRUE(fails_with(tare_read(set, &value), EINVAL, {"tare_start"}));
  EXPECT_TRUE(fails_with(tare_accumulate(set, &value), EINVAL, {"tare_start"}));
  EXPECT_EQ(value, 7);
  EXPECT_OK(tare_start(set));
}

TEST_F(BadInput, ASecondStartOrStopLosesNoCounts) {
  const Set set("page-faults");
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  EXPECT_TRUE(fails_with(tare_start(set), EALREADY, {"running"}));
  EXPECT_THAT(set.stop()[0], FaultsOf(kPages));
  EXPECT_TRUE(fails_with(tare_stop(set, nullptr), EINVAL, {"tare_start"}));
  EXPECT_THAT(set.read()[0], FaultsOf(kPages));
}

TEST_F(BadInput, NoPmuFailsAHardwareList) {
  if (has_pmu()) GTEST_SKIP() << "this machine has a PMU";
  EXPECT_TRUE(fails_with(Set("cycles,instructions").opened(), ENOENT,
                         {"\"cycles\"", "no hardware counters", "task-clock"}));
  EXPECT_TRUE(fails_with(Set("page-faults,cycles", TARE_REQUIRE_ALL).opened(), ENOENT, {"cycles"}));
}

TEST_F(BadInput, NoPmuLeavesSoftwareEventsCounting) {
  if (has_pmu()) GTEST_SKIP() << "this machine has a PMU";
  const Set set("cycles,page-faults");
  ASSERT_EQ(set.opened(), TARE_SOME_NOT_COUNTED);
  EXPECT_TRUE(mentions(tare_last_error(), {"\"cycles\"", "no hardware counters"}));
  Values values(2);
  ASSERT_GE(tare_start(set), 0);
  touch_pages(kPages);
  EXPECT_EQ(tare_stop(set, values.data()), TARE_SOME_NOT_COUNTED);
  EXPECT_THAT(values, testing::ElementsAre(TARE_MISSING, FaultsOf(kPages)));
  EXPECT_EQ(set.detail().error, -ENOENT);
  EXPECT_TRUE(mentions(set.detail().cause, {"no hardware counters"}));
}

TEST_F(BadInput, NoPermission) {
  const pid_t roots_process = geteuid() == 0 ? getpid() : 0;
  in_child([=] {
    if (!drop_privileges() || may_count_kernel())
      GTEST_SKIP() << "an ordinary user may count kernel mode here";
    const Words words = {"page-faults", "perf_event_paranoid"};
    EXPECT_TRUE(fails_with(Set("page-faults:k").opened(), EACCES, words));
    EXPECT_TRUE(fails_with(Set("page-faults", TARE_WITH_KERNEL).opened(), EACCES, words));
    EXPECT_TRUE(fails_with(Set("page-faults", in_scope(TARE_SCOPE_CPU)).opened(), EACCES, words));
    if (roots_process == 0) return;
    EXPECT_TRUE(fails_with(Set("page-faults", in_scope(TARE_SCOPE_PROCESS, roots_process)).opened(),
                           EACCES, {"page-faults"}));
  });
}

TEST_F(BadInput, NoPermissionIsNotTheCauseWhereTheHardwareIsMissing) {
  if (has_pmu()) GTEST_SKIP() << "this machine has hardware counters";
  in_child([] {
    if (!drop_privileges() || kernel_setting("perf_event_paranoid") != 2)
      GTEST_SKIP() << "the paranoid level is not 2";
    EXPECT_LT(Set("cycles:k").opened(), 0);
    EXPECT_TRUE(mentions(tare_last_error(), {"no hardware counters"}));
  });
}

TEST_F(BadInput, AFilteredSystemCall) {
  for (const int error : {EPERM, EACCES, ENOSYS})
    in_child([=] {
      if (!make_syscall_fail(SYS_perf_event_open, error)) GTEST_SKIP() << "there is no seccomp";
      EXPECT_TRUE(fails_with(Set("task-clock").opened(), error, {"task-clock", "seccomp"}));
    });
}

// Wherever in the open they run out.
TEST_F(BadInput, NoDescriptorsLeft) {
  in_child([] {
    const Worker other_thread(Worker::kThread, [] {});
    const std::string before = held_resources();
    const int first_free = dup(0);
    close(first_free);
    for (const tare_scope scope : {TARE_SCOPE_THREAD, TARE_SCOPE_PROCESS}) {
      for (int spare = 0; spare < 3; spare++) {
        tare_set *set = nullptr;
        const tare_options options = in_scope(scope);
        lower_limit(RLIMIT_NOFILE, first_free + spare);
        const int result = tare_open(&set, "task-clock,page-faults,minor-faults", &options);
        lower_limit(RLIMIT_NOFILE, 256);
        EXPECT_TRUE(fails_with(result, EMFILE, {"ulimit -n"})) << spare << " in scope " << scope;
        EXPECT_EQ(held_resources(), before);
      }
    }
  });
}

TEST_F(BadInput, NoLockedMemoryLeft) {
  in_child([] {
    if (!use_up_locked_memory()) GTEST_SKIP() << "locked memory cannot be made to run out here";
    const std::string before = held_resources();
    EXPECT_TRUE(fails_with(Set("task-clock", TARE_REQUIRE_FAST).opened(), EPERM,
                           {"task-clock", "perf_event_mlock_kb", "ulimit -l"}));
    EXPECT_EQ(held_resources(), before);

    const Set set("task-clock,context-switches");
    ASSERT_OK(tare_start(set));
    EXPECT_EQ(set.detail().path, TARE_PATH_SYSCALL);
    EXPECT_TRUE(mentions(set.detail().path_reason, {"locked memory"}));
    const int64_t switches = scheduler_switches();
    nap(10);
    burn_cpu(2 * kMillisecond);
    const int64_t least = scheduler_switches() - switches;
    EXPECT_THAT(set.stop(), testing::ElementsAre(testing::Gt(kMillisecond), testing::Ge(least)));
  });
}

TEST_F(BadInput, DescriptorsClosedBehindItsBackGiveAnError) {
  const Set set("page-faults");
  int64_t value = 0;
  ASSERT_OK(tare_start(set));
  for (const int fd : descriptors("[perf_event]")) close(fd);
  EXPECT_TRUE(fails_with(tare_read(set, &value), EBADF, {"page-faults", "descriptors"}));
}

using Leaks = BadInput;

TEST_F(Leaks, ClosingGivesEverythingBackInEveryStateAndScope) {
  const std::string before = held_resources();
  for (const tare_options &options :
       {with_flags(0), with_flags(TARE_NO_PARKING), in_scope(TARE_SCOPE_INHERIT),
        in_scope(TARE_SCOPE_PROCESS), in_scope(TARE_SCOPE_TASK, thread_id())}) {
    for (int calls = 0; calls <= 2; calls++) {
      Set set("task-clock,page-faults,cycles,context-switches", options);
      ASSERT_NE(held_resources(), before);
      EXPECT_GE(calls >= 1 ? tare_start(set) : 0, 0);
      EXPECT_GE(calls >= 2 ? tare_stop(set, nullptr) : 0, 0);
      EXPECT_OK(set.close());
      ASSERT_EQ(held_resources(), before);
    }
  }
}

}  // namespace
}  // namespace support
