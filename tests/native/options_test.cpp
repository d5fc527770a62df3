// The options struct and its flags.
#include <cmath>

#include "software_test.h"

namespace support {
namespace {

using Options = SoftwareTest;

TEST_F(Options, MayBeNull) {
  tare_set *set = nullptr;
  ASSERT_OK(tare_open(&set, "task-clock,page-faults", nullptr));
  EXPECT_EQ(tare_event_count(set), 2);
  EXPECT_OK(tare_close(set));
}

TEST_F(Options, FieldsBeyondAnOlderCallersSizeAreIgnored) {
  tare_options options = with_flags(TARE_SYSCALL_READS);
  options.size = offsetof(tare_options, scope);
  options.scope = 99;
  const Set set("task-clock", options);
  ASSERT_OK(set.opened());
  EXPECT_EQ(set.detail().path, TARE_PATH_SYSCALL);
}

TEST_F(Options, ANewerCallersFieldsMustBeZero) {
  struct {
    tare_options known;
    uint64_t unknown;
  } newer{with_flags(0), 0};
  newer.known.size = sizeof newer;
  EXPECT_OK(Set("task-clock", newer.known).opened());
  newer.unknown = 1;
  EXPECT_TRUE(fails_with(Set("task-clock", newer.known).opened(), E2BIG, {"options"}));
}

TEST_F(Options, ASizeThatWasNotSetIsRefused) {
  tare_options options = with_flags(TARE_FENCED);
  for (const size_t size : {size_t{0}, size_t{3}, SIZE_MAX}) {
    options.size = size;
    EXPECT_LT(Set("task-clock", options).opened(), 0) << size;
    EXPECT_TRUE(mentions(tare_last_error(), {"size"}));
  }
}

TEST_F(Options, UnknownFlagsAndScopesAreRefused) {
  EXPECT_TRUE(fails_with(Set("task-clock", UINT64_C(1) << 62).opened(), EINVAL, {"flag"}));
  tare_options options = with_flags(0);
  for (const int scope : {-1, 99}) {
    options.scope = scope;
    EXPECT_TRUE(fails_with(Set("task-clock", options).opened(), EINVAL, {"scope"}));
  }
}

TEST_F(Options, ThoseThatTheScopeWouldIgnoreAreRefused) {
  tare_options with_cpus = with_flags(0);
  with_cpus.cpus = "0";
  for (const tare_options &options :
       {with_cpus, in_scope(TARE_SCOPE_THREAD, getpid()), with_flags(TARE_WITH_CHILDREN),
        with_flags(TARE_NO_INHERIT), with_flags(TARE_IN_CGROUP),
        with_flags(TARE_ONLY_THESE_SOCKETS), with_flags(TARE_START_ON_EXEC)})
    EXPECT_TRUE(fails_with(Set("task-clock", options).opened(), EINVAL, {"TARE_SCOPE_"}));
}

TEST_F(Options, TheStopSettingDecidesWhetherAStoppedSetRunsOn) {
  in_child([] {
    for (const auto &[setting, parked] :
         {std::pair{"park", 1}, {"", 1}, {"disable", 0}, {" Disable\r\n", 0}}) {
      setenv("TARE_STOP", setting, 1);
      const Set set("task-clock");
      ASSERT_OK(tare_start(set));
      set.stop();
      EXPECT_EQ(advancing_descriptors(), parked) << setting;
    }
    setenv("TARE_STOP", "off", 1);
    EXPECT_TRUE(fails_with(Set("task-clock").opened(), EINVAL, {"TARE_STOP", "off", "disable"}));
  });
}

TEST_F(Options, SyscallReadsAreNamedAsTheReason) {
  const tare_detail plain = Set("task-clock").detail();
  EXPECT_EQ(plain.path, TARE_PATH_SOFTWARE);
  const Set set("task-clock", TARE_SYSCALL_READS);
  EXPECT_EQ(set.detail().path, TARE_PATH_SYSCALL);
  EXPECT_TRUE(mentions(set.detail().path_reason, {"TARE_SYSCALL_READS"}));
}

TEST_F(Options, RequireFastRefusesWhatNeedsASyscall) {
  EXPECT_OK(Set("task-clock,context-switches", TARE_REQUIRE_FAST).opened());
  EXPECT_OK(Set("task-clock,page-faults", TARE_REQUIRE_FAST).opened());
  EXPECT_LT(Set("task-clock,software/config=9/", TARE_REQUIRE_FAST).opened(), 0);
  EXPECT_TRUE(mentions(tare_last_error(), {"read()"}));
  EXPECT_LT(Set("task-clock", in_scope(TARE_SCOPE_INHERIT, 0, TARE_REQUIRE_FAST)).opened(), 0);
  EXPECT_TRUE(mentions(tare_last_error(), {"task-clock"}));
}

TEST_F(Options, AllowMissingOpensUnknownNamesAsNotCounted) {
  const Set set("no-such-event,page-faults", TARE_ALLOW_MISSING);
  ASSERT_EQ(set.opened(), TARE_SOME_NOT_COUNTED);
  Values values(2), totals(2);
  ASSERT_GE(tare_start(set), 0);
  touch_pages(kPages);
  EXPECT_EQ(tare_read(set, values.data()), TARE_SOME_NOT_COUNTED);
  EXPECT_EQ(tare_accumulate(set, totals.data()), TARE_SOME_NOT_COUNTED);
  for (const Values &counts : {values, totals}) {
    EXPECT_EQ(counts[0], TARE_MISSING);
    EXPECT_THAT(counts[1], FaultsOf(kPages));
  }
  const tare_detail detail = set.detail();
  EXPECT_EQ(detail.status, TARE_NOT_COUNTED);
  EXPECT_EQ(detail.path, TARE_PATH_NONE);
  EXPECT_LT(detail.error, 0);
  EXPECT_TRUE(std::isnan(detail.real));
  EXPECT_TRUE(mentions(detail.cause, {"unknown"}));
}

TEST_F(Options, ASetWithNothingToCountStillTakesEveryCall) {
  const Set set("no-such-event", TARE_ALLOW_MISSING);
  ASSERT_EQ(set.opened(), TARE_SOME_NOT_COUNTED);
  Values value{0};
  ASSERT_GE(tare_start(set), 0);
  EXPECT_GE(tare_reset(set), 0);
  EXPECT_EQ(tare_read(set, value.data()), TARE_SOME_NOT_COUNTED);
  EXPECT_EQ(tare_stop(set, value.data()), TARE_SOME_NOT_COUNTED);
  EXPECT_EQ(value[0], TARE_MISSING);
}

}  // namespace
}  // namespace support
