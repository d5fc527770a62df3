// What stops a count behind the library's back, and what only looks as if it had.
#include <sys/prctl.h>
#include <sys/stat.h>

#include <filesystem>
#include <optional>

#include "software_test.h"

namespace support {
namespace {

void switch_events(bool on) {
  ASSERT_EQ(prctl(on ? PR_TASK_PERF_EVENTS_ENABLE : PR_TASK_PERF_EVENTS_DISABLE), 0);
}

void expect_stop_to_blame(const Set &set, const char *cause) {
  Values values(tare_event_count(set));
  EXPECT_EQ(tare_stop(set, values.data()), TARE_SOME_NOT_COUNTED);
  EXPECT_EQ(values[0], TARE_MISSING);
  EXPECT_TRUE(mentions(set.detail().cause, {cause}));
}

class Breaks : public SoftwareTest {};
class BreaksInEachWay : public Breaks, public testing::WithParamInterface<uint64_t> {};
INSTANTIATE_TEST_SUITE_P(, BreaksInEachWay, ways_to_read(), name_of_way);

TEST_P(BreaksInEachWay, PrctlMarksItsIntervalAndNoOther) {
  for (const bool resumes : {false, true}) {
    in_child([&] {
      const Set set("task-clock,page-faults,duration_time", GetParam());
      ASSERT_OK(tare_start(set));
      burn_cpu(kMillisecond);
      switch_events(false);
      burn_cpu(kMillisecond);
      if (resumes) switch_events(true);
      expect_stop_to_blame(set, "prctl");
      EXPECT_GE(set.detail(2).value, 2 * kMillisecond);
      ASSERT_OK(tare_start(set));
      touch_pages(kPages);
      EXPECT_THAT(set.stop()[1], FaultsOf(kPages));
    });
  }
}

// The reads switch the ring of faults on.
TEST_P(BreaksInEachWay, AStartSwitchesEveryMemberOnAgain) {
  in_child([&] {
    const Set set("task-clock,page-faults", GetParam() | TARE_NO_PARKING);
    for (int round = 0; round < 2; round++) {
      switch_events(false);
      ASSERT_OK(tare_start(set));
      for (int read = 0; read < 200; read++) set.read();
      touch_pages(kPages);
      EXPECT_THAT(set.stop()[1], FaultsOf(kPages));
    }
  });
}

TEST_F(Breaks, CountsAreExactAgainFromAResetAfterThePause) {
  in_child([] {
    const Set set("page-faults");
    ASSERT_OK(tare_start(set));
    for (int round = 0; round < 3; round++) {
      int64_t value = 0;
      switch_events(false);
      ASSERT_OK(tare_reset(set));
      touch_pages(kPages);
      switch_events(true);
      EXPECT_EQ(tare_read(set, &value), TARE_SOME_NOT_COUNTED);
      in_thread([&] { EXPECT_EQ(tare_read(set, &value), TARE_SOME_NOT_COUNTED); });
      ASSERT_OK(tare_reset(set));
      touch_pages(kPages);
      EXPECT_THAT(set.read()[0], FaultsOf(kPages));
    }
  });
}

TEST_F(Breaks, AThreadThatEndsSwitchedOffLeavesNoCount) {
  std::optional<Set> set;
  const std::string before = held_resources();
  in_thread([&] {
    ASSERT_OK(tare_start(set.emplace("task-clock")));
    switch_events(false);
    burn_cpu(kMillisecond);
  });
  EXPECT_EQ(set->detail().status, TARE_NOT_COUNTED);
  EXPECT_EQ(held_resources(), before);
}

TEST_F(Breaks, PrctlMarksSetsOfWiderScopes) {
  for (const tare_scope scope : {TARE_SCOPE_INHERIT, TARE_SCOPE_PROCESS, TARE_SCOPE_TASK}) {
    for (const bool resumes : {false, true}) {
      in_child([&] {
        const Set set("task-clock", in_scope(scope, scope == TARE_SCOPE_TASK ? thread_id() : 0));
        ASSERT_OK(tare_start(set));
        switch_events(false);
        burn_cpu((resumes ? 40 : 2) * kMillisecond);
        if (resumes) switch_events(true);
        expect_stop_to_blame(set, "prctl");
      });
    }
  }
}

// A copy of the shell that its user may run but not read.
class UnreadableShell {
 public:
  UnreadableShell() {
    if (mkdtemp(folder_.data()) == nullptr) abort();
    std::filesystem::copy_file("/bin/sh", path());
    chmod(folder_.c_str(), 0755);
    chmod(path().c_str(), 0111);
  }
  UnreadableShell(const UnreadableShell &) = delete;
  UnreadableShell &operator=(const UnreadableShell &) = delete;
  ~UnreadableShell() { std::filesystem::remove_all(folder_); }

  std::string path() const { return folder_ + "/sh"; }

 private:
  std::string folder_ = "/tmp/tare-test-XXXXXX";
};

TEST_F(Breaks, AChildThatRunsAnUnreadableProgramMarksTheCount) {
  const UnreadableShell shell;
  for (const tare_scope scope : {TARE_SCOPE_INHERIT, TARE_SCOPE_PROCESS}) {
    in_child([&] {
      if (!drop_privileges() || !may_count()) GTEST_SKIP() << "an ordinary user may not count";
      // ThreadSanitizer has a thread of its own, whose children the set would not count.
      const std::filesystem::directory_iterator threads("/proc/self/task");
      if (scope == TARE_SCOPE_INHERIT && std::distance(begin(threads), end(threads)) > 1) return;
      const Set set("task-clock", in_scope(scope, 0, TARE_WITH_CHILDREN));
      const auto run = [&](const std::string &program) {
        ASSERT_OK(tare_start(set));
        status_of_child([&] {
          execl(program.c_str(), "sh", "-c", "i=0; while [ $i -lt 150000 ]; do i=$((i+1)); done",
                nullptr);
        });
      };
      run(shell.path());
      expect_stop_to_blame(set, "unreadable");
      run("/bin/sh");
      EXPECT_GT(set.stop()[0], 20 * kMillisecond);
    });
  }
}

// The shell gives a program such a child for `2> >(tee log)`.
TEST_F(Breaks, AnEarlierChildThatLivesOnDoesNotHideAnUnreadableProgram) {
  if (access("/proc/thread-self/children", R_OK) != 0) GTEST_SKIP() << "no list of children";
  const UnreadableShell shell;
  in_child([&] {
    if (!drop_privileges() || !may_count()) GTEST_SKIP() << "an ordinary user may not count";
    const std::filesystem::directory_iterator threads("/proc/self/task");
    if (std::distance(begin(threads), end(threads)) > 1) GTEST_SKIP() << "a sanitizer's thread";
    const Worker earlier(Worker::kProcess, [] {});
    const Set set("task-clock", in_scope(TARE_SCOPE_INHERIT, 0, TARE_WITH_CHILDREN));
    ASSERT_OK(tare_start(set));
    status_of_child([&] {
      execl(shell.path().c_str(), "sh", "-c", "i=0; while [ $i -lt 150000 ]; do i=$((i+1)); done",
            nullptr);
    });
    expect_stop_to_blame(set, "unreadable");
  });
}

TEST_F(Breaks, APauseIsStillSeenAfterAnEarlierChildHasEnded) {
  in_child([] {
    Worker earlier(Worker::kProcess, [] {});
    const Set set("task-clock", in_scope(TARE_SCOPE_PROCESS, 0, TARE_WITH_CHILDREN));
    ASSERT_OK(tare_start(set));
    earlier.end();
    switch_events(false);
    burn_cpu(40 * kMillisecond);
    switch_events(true);
    expect_stop_to_blame(set, "prctl");
  });
}

TEST_F(Breaks, AWatchedProcessThatRunsAnUnreadableProgramMarksTheCount) {
  const UnreadableShell shell;
  for (const tare_scope scope : {TARE_SCOPE_TASK, TARE_SCOPE_PROCESS}) {
    in_child([&] {
      if (!drop_privileges() || !may_count()) GTEST_SKIP() << "an ordinary user may not count";
      Worker child(Worker::kProcess, [&] {
        burn_cpu(kMillisecond);
        execl(shell.path().c_str(), "sh", "-c", "while :; do :; done", nullptr);
      });
      const Set set("task-clock", in_scope(scope, child.id()));
      ASSERT_OK(tare_start(set));
      child.do_job();
      for (int round = 0; round < 1000 && set.detail().status == TARE_EXACT; round++)
        usleep(10'000);
      expect_stop_to_blame(set, "unreadable");
      kill(child.id(), SIGKILL);
    });
  }
}

// The kernel charges more for each of these than perf counts.
TEST_F(Breaks, SwitchesForksAndExitsAreNoBreak) {
  in_child([] {
    const Set set("task-clock", in_scope(TARE_SCOPE_INHERIT, 0, TARE_WITH_CHILDREN));
    const auto fork_often = [] {
      const std::vector<char> memory(64 << 20, 1);
      for (int i = 0; i < 60; i++) status_of_child([] {});
    };
    for (const Job &job :
         {Job([] { nap(1000); }), Job([] { touch_pages(50'000); }), Job(fork_often)}) {
      ASSERT_OK(tare_start(set));
      job();
      status_of_child(job);
      EXPECT_GT(set.stop()[0], 0);
    }
  });
}

TEST_F(Breaks, AChildFromBeforeTheOpenIsNotMissed) {
  in_child([] {
    Worker earlier(Worker::kProcess, [] { burn_cpu(50 * kMillisecond); });
    const Set set("task-clock", in_scope(TARE_SCOPE_PROCESS, 0, TARE_WITH_CHILDREN));
    ASSERT_OK(tare_start(set));
    earlier.do_job();
    earlier.end();
    EXPECT_LT(set.stop()[0], 50 * kMillisecond);
  });
}

}  // namespace
}  // namespace support
