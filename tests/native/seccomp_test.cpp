// Filters that answer perf_event_open with SIGSYS, as a service's does.
#include <sys/personality.h>

#include "support/child.h"
#include "support/privileges.h"
#include "support/regions.h"
#include "support/sets.h"
#include "support/syscall_filter.h"

namespace support {
namespace {

class Seccomp : public RegionTest {
 protected:
  void SetUp() override {
    RegionTest::SetUp();
    if (!may_count()) GTEST_SKIP() << "this user may not call perf_event_open";
    if (status_of_child([] { _exit(!add_harmless_filter()); }) != 0)
      GTEST_SKIP() << "there is no seccomp";
  }

  static bool add_harmless_filter() { return make_syscall_fail(SYS_acct, EPERM); }
  static void answer_with(uint32_t action) {
    ASSERT_TRUE(filter_syscall(SYS_perf_event_open, action, SECCOMP_RET_ALLOW));
  }
  static void expect_refusal() {
    EXPECT_TRUE(fails_with(Set("task-clock").opened(), EPERM, {"seccomp", "SystemCallFilter"}));
  }
};

TEST_F(Seccomp, AFatalFilterGivesAnErrorAndNoSignal) {
  for (const uint32_t action :
       {SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_KILL_THREAD, SECCOMP_RET_TRAP})
    for (const bool as_old_kernel : {false, true})
      in_child([=] {
        if (as_old_kernel) personality(UNAME26);
        for (const int number : {SIGSYS, SIGCHLD}) signal(number, [](int) { _exit(1); });
        answer_with(action);
        expect_refusal();
        EXPECT_LT(waitpid(-1, nullptr, __WALL | WNOHANG), 0) << "a child is left";
        EXPECT_EQ(prctl(PR_GET_DUMPABLE), 1);
      });
}

TEST_F(Seccomp, AFilterThatComesAfterAHarmlessOneIsNoticed) {
  in_child([] {
    ASSERT_TRUE(add_harmless_filter());
    EXPECT_OK(Set("task-clock").opened());
    answer_with(SECCOMP_RET_KILL_PROCESS);
    expect_refusal();
  });
}

TEST_F(Seccomp, EachThreadIsJudgedByItsOwnFilter) {
  in_child([] {
    for (int round = 0; round < 2; round++) {
      in_thread([] {
        ASSERT_TRUE(add_harmless_filter());
        EXPECT_OK(Set("task-clock").opened());
      });
      in_thread([] {
        answer_with(SECCOMP_RET_KILL_PROCESS);
        expect_refusal();
      });
    }
  });
}

TEST_F(Seccomp, TheCallIsNotRiskedIfNoChildCanTryIt) {
  in_child([] {
    answer_with(SECCOMP_RET_KILL_PROCESS);
    ASSERT_TRUE(make_syscall_fail(SYS_clone, EAGAIN));
    EXPECT_TRUE(fails_with(Set("task-clock").opened(), EPERM, {"seccomp", "no child"}));
  });
}

TEST_F(Seccomp, RegionsKeepTheirCalls) {
  const RegionFile file = measure("task-clock", [] {
    answer_with(SECCOMP_RET_KILL_PROCESS);
    pair("a");
  });
  EXPECT_EQ(file.calls(), (Calls{{"a", 1}}));
  EXPECT_EQ(file.value("a").status, TARE_NOT_COUNTED);
}

}  // namespace
}  // namespace support
