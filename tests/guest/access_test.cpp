// The settings that allow counting and user-mode reads, changed inside the emulated machine.
#include <csignal>

#include "hardware_test.h"
#include "settings.h"

namespace support {
namespace {

class Access : public EmulatorTest {
 protected:
  void allow_user_reads(bool allowed) const { user_reads_.set(allowed ? 1 : 0); }

  const Setting user_reads_{user_reads_file()}, paranoid_{kParanoid};
};

TEST_F(Access, CountsMatchWithUserReadsOffAndOn) {
  for (const bool allowed : {false, true}) {
    allow_user_reads(allowed);
    const Set set("cycles,instructions");
    EXPECT_THAT(exact_counts_of_loop(set, kMillion), testing::Each(LoopOf(kMillion, 2000)));
    EXPECT_EQ(set.detail().path, allowed ? kUserPath : TARE_PATH_SYSCALL);
  }
}

TEST_F(Access, TheSettingIsNamedWhenUserReadsAreOff) {
  const char *setting = emulates({"arm64"}) ? "kernel.perf_user_access" : "rdpmc";
  allow_user_reads(false);
  EXPECT_TRUE(mentions(Set("cycles").detail().path_reason, {setting}));
  EXPECT_LT(Set("cycles", TARE_REQUIRE_FAST).opened(), 0);
  EXPECT_TRUE(mentions(tare_last_error(), {"cycles", setting}));
}

// The kernel takes access away at once, and its page goes on offering it.
TEST_F(Access, EveryCallSurvivesUserReadsBeingSwitchedOffMidRun) {
  const std::array<int (*)(tare_set *, int64_t *), 5> calls{
      [](tare_set *set, int64_t *values) { return tare_read(set, values); },
      tare_read,
      tare_accumulate,
      tare_stop,
      [](tare_set *set, int64_t *values) {
        const int result = tare_reset(set);
        spin(2 * kMillion);
        return result | tare_read(set, values);
      },
  };
  for (const uint64_t flags : {0, +TARE_FENCED}) {
    for (const auto call : calls) {
      in_child([&] {
        allow_user_reads(true);
        const Set set("cycles,instructions", flags);
        Values values(2);
        ASSERT_OK(tare_start(set));
        spin(kMillion);
        set.read();
        allow_user_reads(false);
        spin(kMillion);
        EXPECT_OK(call(set, values.data()));
        EXPECT_THAT(values, testing::Each(LoopOf(2 * kMillion, 10 * kAssertions)));
        EXPECT_EQ(set.detail().path, TARE_PATH_SYSCALL);
      });
    }
  }
}

TEST_F(Access, AParkedSetRestartsAfterUserReadsWereSwitchedOff) {
  in_child([&] {
    const Set set("instructions");
    exact_counts_of_loop(set, kMillion);
    for (const bool allowed : {false, true, false}) {
      allow_user_reads(allowed);
      for (int round = 0; round < 2; round++) {
        EXPECT_THAT(exact_counts_of_loop(set, kMillion)[0], LoopOf(kMillion, 3000));
        nap();
      }
    }
  });
}

#ifdef __aarch64__
constexpr int kFault = SIGILL, kFaultCode = ILL_ILLOPC;

void cause_a_fault() {
  __asm__ volatile("udf #0");
}
#else
constexpr int kFault = SIGSEGV, kFaultCode = SI_KERNEL;

// As another library may, in search of the last counter.
void cause_a_fault() {
  __asm__ volatile("rdpmc" : : "c"(1000) : "rax", "rdx");
}

TEST_F(Access, ASetOnEveryCounterSurvivesAndLaterSetsReadFastAgain) {
  in_child([&] {
    OnOneCpu place;
    place.move_among(core_types()[0].cpus);
    const Set set(copies("instructions", free_counters_on_every_type()));
    ASSERT_OK(tare_start(set));
    allow_user_reads(false);
    spin(kMillion);
    EXPECT_THAT(set.stop(), testing::Each(LoopOf(kMillion, 10 * kAssertions)));
    EXPECT_TRUE(mentions(set.detail().path_reason, {"rdpmc"}));
    allow_user_reads(true);
    const Set later("instructions");
    EXPECT_THAT(exact_counts_of_loop(later, kMillion)[0], LoopOf(kMillion));
    EXPECT_EQ(later.detail().path, kUserPath);
  });
}
#endif

TEST_F(Access, OtherFaultsStillEndTheProgram) {
  for (const Job &cause : {Job(cause_a_fault), Job([] { raise(kFault); })}) {
    const int status = status_of_child([&] {
      const Set set("instructions");
      exact_counts_of_loop(set, kMillion);
      cause();
    });
    EXPECT_EQ(WTERMSIG(status), kFault);
  }
}

// The handler must be there before the first set is opened, so the test runs in a new program.
TEST_F(Access, TheProgramsOwnHandlerGetsItsSignalsAndNotOurs) {
  constexpr int kHandled = 42;
  if (getenv("TARE_TEST_FRESH") == nullptr) {
    const std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
    const int status = status_of_child([&] {
      setenv("TARE_TEST_FRESH", "1", 1);
      execl("/proc/self/exe", "fresh", "--gtest_brief=1", ("--gtest_filter=*." + name).c_str(),
            nullptr);
    });
    EXPECT_EQ(status, W_EXITCODE(kHandled, 0));
    return;
  }
  static volatile sig_atomic_t expected;
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t *info, void *) {
    _exit(expected && info->si_code == kFaultCode ? kHandled : 1);
  };
  sigaction(kFault, &action, nullptr);
  const Set set("instructions");
  ASSERT_OK(tare_start(set));
  allow_user_reads(false);
  set.read();
  expected = !HasFailure();
  cause_a_fault();
}

TEST_F(Access, AnOpenGetsAheadOfAHandlerThatCameLater) {
  in_child([&] {
    const Set first("instructions");
    signal(kFault, [](int) { _exit(1); });
    const Set set("instructions");
    ASSERT_OK(tare_start(set));
    allow_user_reads(false);
    spin(kMillion);
    EXPECT_GE(set.read()[0], kMillion);
  });
}

TEST_F(Access, AnOrdinaryUserReadsFastAtParanoidLevel2) {
  paranoid_.set(2);
  in_child([] {
    ASSERT_TRUE(drop_privileges());
    const Set set("cycles,instructions", TARE_REQUIRE_FAST);
    EXPECT_THAT(exact_counts_of_loop(set, kMillion), testing::Each(LoopOf(kMillion)));
    EXPECT_TRUE(fails_with(Set("cycles:k").opened(), EACCES, {"cycles:k", "perf_event_paranoid"}));
  });
}

TEST_F(Access, AHigherLevelIsNamedWithItsValue) {
  paranoid_.set(4);
  in_child([] {
    ASSERT_TRUE(drop_privileges());
    if (may_count()) GTEST_SKIP() << "this kernel has no level above 2";
    EXPECT_TRUE(fails_with(Set("cycles").opened(), EACCES, {"cycles", "perf_event_paranoid", "4"}));
  });
}

TEST_F(Access, WithoutLockedMemoryCountingFallsBackToSyscalls) {
  in_child([] {
    ASSERT_TRUE(use_up_locked_memory());
    const std::string before = held_resources();
    EXPECT_TRUE(fails_with(Set("cycles,instructions", TARE_REQUIRE_FAST).opened(), EPERM,
                           {"cycles", "perf_event_mlock_kb", "ulimit -l"}));
    // With room for one page, half of the group can be mapped.
    for (const long pages : {0, 1}) {
      lower_limit(RLIMIT_MEMLOCK, pages * sysconf(_SC_PAGESIZE));
      const Set set("cycles,instructions");
      EXPECT_THAT(exact_counts_of_loop(set, kMillion), testing::Each(LoopOf(kMillion, 2000)));
      EXPECT_EQ(set.detail().path, TARE_PATH_SYSCALL);
      EXPECT_TRUE(mentions(set.detail().path_reason, {"locked memory"}));
    }
    EXPECT_EQ(held_resources(), before);
  });
}

}  // namespace
}  // namespace support
