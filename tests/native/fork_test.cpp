// Sets across fork and exec.
#include "software_test.h"

namespace support {
namespace {

// Neither of these runs the C library's fork handlers.
pid_t bare_clone() {
  return static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}
#if __GLIBC_PREREQ(2, 34)
pid_t fork_without_handlers() {
  return _Fork();
}
#else
constexpr auto fork_without_handlers = bare_clone;
#endif

class Fork : public SoftwareTest, public testing::WithParamInterface<pid_t (*)()> {};
std::string name_of_call(const testing::TestParamInfo<pid_t (*)()> &call) {
  return std::array{"Plain", "WithoutHandlers", "BareClone"}[call.index];
}
INSTANTIATE_TEST_SUITE_P(Software, Fork, testing::Values(fork, fork_without_handlers, bare_clone),
                         name_of_call);

void expect_every_call_refused(tare_set *set) {
  Values values{7, 7};
  std::array<tare_detail, 2> details{};
  EXPECT_LT(tare_read(set, values.data()), 0);
  EXPECT_TRUE(mentions(tare_last_error(), {"fork"}));
  EXPECT_LT(tare_reset(set), 0);
  EXPECT_LT(tare_accumulate(set, values.data()), 0);
  EXPECT_LT(tare_details(set, details.data(), sizeof(tare_detail)), 0);
  EXPECT_LT(tare_lap(set, details.data(), sizeof(tare_detail)), 0);
  EXPECT_LT(tare_stop(set, values.data()), 0);
  EXPECT_LT(tare_start(set), 0);
  EXPECT_EQ(values, (Values{7, 7}));
}

TEST_P(Fork, TheChildIsRefusedAndTheParentCountsOn) {
  for (const tare_options &options :
       {with_flags(0), with_flags(TARE_NO_PARKING), in_scope(TARE_SCOPE_TASK, thread_id())}) {
    Set set("page-faults,task-clock", options);
    ASSERT_OK(tare_start(set));
    touch_pages(kPages);
    in_child(
        [&] {
          expect_every_call_refused(set);
          EXPECT_OK(set.close());
        },
        GetParam());
    const Values before = set.read();
    EXPECT_GE(before[0], kPages);
    touch_pages(kPages);
    const Values after = set.stop();
    EXPECT_THAT(after[0] - before[0], FaultsOf(kPages));
    EXPECT_GT(after[1], before[1]);
  }
}

TEST_P(Fork, TheChildCountsWithSetsOfItsOwn) {
  Set running("task-clock,context-switches"), parked("task-clock");
  ASSERT_OK(tare_start(running));
  ASSERT_OK(tare_start(parked));
  ASSERT_OK(tare_stop(parked, nullptr));
  const int advancing = advancing_descriptors();
  in_child(
      [&] {
        const Set own("page-faults,task-clock");
        ASSERT_OK(tare_start(own));
        expect_every_call_refused(running);
        // The child's pages may lie where the parent's did, and must not be unmapped with them.
        EXPECT_OK(running.close());
        EXPECT_OK(parked.close());
        own.read();
        ASSERT_OK(tare_reset(own));
        touch_pages(kPages);
        EXPECT_THAT(own.stop()[0], FaultsOf(kPages));
      },
      GetParam());
  EXPECT_EQ(advancing_descriptors(), advancing);
}

using Exec = SoftwareTest;

TEST_F(Exec, ClosesEveryDescriptor) {
  const Set set("task-clock,page-faults"), process("page-faults", in_scope(TARE_SCOPE_PROCESS));
  ASSERT_OK(tare_start(set));
  const auto a_new_program_sees_counters = [] {
    return status_of_child([] {
             execlp("sh", "sh", "-c", "ls -l /proc/self/fd/ | grep -q perf_event", nullptr);
             _exit(127);
           }) == 0;
  };
  EXPECT_FALSE(a_new_program_sees_counters());
  const int left_open = dup(descriptors("[perf_event]").at(0));
  EXPECT_TRUE(a_new_program_sees_counters());
  close(left_open);
}

}  // namespace
}  // namespace support
