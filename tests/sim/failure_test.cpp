// What the kernel refuses. CheckedKernel sees to it that no test here leaves anything open.
#include <cerrno>

#include "fixture.h"

namespace sim {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

using Refusal = Test;
using MappingFailure = Test;

// Returns the message.
std::string expect_refusal(const char *events, int error, uint64_t flags = 0) {
  tare_set *set = nullptr;
  EXPECT_EQ(open_with_flags(&set, events, flags), -error) << events;
  EXPECT_EQ(set, nullptr);
  std::string message = tare_last_error();
  tare_close(set);
  return message;
}

Machine machine_without_pmu() {
  Machine machine;
  machine.pmus.clear();
  return machine;
}

TEST_F(Refusal, WithNoPmuPointsToSoftwareEvents) {
  const CheckedKernel kernel(machine_without_pmu());
  EXPECT_THAT(
      expect_refusal("cycles", ENOENT),
      AllOf(HasSubstr("\"cycles\""), HasSubstr("no hardware counters"), HasSubstr("task-clock")));
}

TEST_F(Refusal, OfAnImpossibleEventIsNotTakenForAFullGroup) {
  Machine machine;
  machine.pmus[0].impossible = {raw(0x12)};
  CheckedKernel kernel(machine);
  Set set("r11,r12,r13", TARE_NO_MULTIPLEXING);
  EXPECT_EQ(kernel.events().back().leader, &kernel.events().front());
  set.start();
  kernel.work(10);
  EXPECT_EQ(set.stop(), (Values{10 * rate(raw(0x11)), TARE_MISSING, 10 * rate(raw(0x13))}));
}

TEST_F(Refusal, ByASecurityPolicyNamesTheCapabilityAndDoesNotBlameTheLevel) {
  for (const int error : {EPERM, EACCES}) {
    CheckedKernel kernel;
    kernel.refuse_open = [error](const perf_event_attr &) { return error; };
    EXPECT_THAT(expect_refusal("cycles", error),
                AllOf(HasSubstr("\"cycles\""), HasSubstr("container"), HasSubstr("PERFMON"),
                      testing::Not(HasSubstr("sysctl"))));
  }
}

TEST_F(Refusal, ForLackOfDescriptorsNamesTheLimitAtWhicheverEventItComes) {
  for (size_t limit = 0; limit < 6; ++limit) {
    SCOPED_TRACE("with " + std::to_string(limit) + " descriptors");
    CheckedKernel kernel;
    kernel.refuse_open = [&](const perf_event_attr &) {
      return kernel.descriptors.size() < limit ? 0 : EMFILE;
    };
    EXPECT_THAT(expect_refusal("r01,r02,r03,r04,r05,r06", EMFILE),
                AllOf(ContainsRegex("\"r0[1-6]\""), HasSubstr("ulimit -n")));
  }
}

TEST_F(Refusal, OfAnUnknownLastNameLeavesNothingOpen) {
  const CheckedKernel kernel;
  tare_set *set = nullptr;
  EXPECT_LT(tare_open(&set, "cycles,instructions,no-such-event", nullptr), 0);
  EXPECT_THAT(tare_last_error(), HasSubstr("no-such-event"));
}

void limit_mappings(Kernel &kernel, size_t limit) {
  kernel.refuse_map = [&kernel, limit](size_t) {
    return kernel.mappings.size() < limit ? 0 : EPERM;
  };
}

TEST_F(MappingFailure, OfAnyPageSendsTheGroupToTheSystemCall) {
  for (size_t limit = 0; limit < 2; ++limit) {
    SCOPED_TRACE("with " + std::to_string(limit) + " pages");
    CheckedKernel kernel;
    limit_mappings(kernel, limit);
    Set set("cycles,instructions");
    set.start();
    kernel.work(200);
    set.reset();
    kernel.work(1000);
    EXPECT_EQ(set.stop(), counts({kCycles, kInstructions}, 1000));
    EXPECT_EQ(set.result(), 0);
    for (const tare_detail &detail : set.details()) {
      EXPECT_EQ(detail.path, TARE_PATH_SYSCALL);
      EXPECT_THAT(detail.path_reason,
                  AllOf(HasSubstr("perf_event_mlock_kb"), HasSubstr("ulimit -l")));
    }
  }
}

TEST_F(MappingFailure, LeavesOtherGroupsInUserMode) {
  CheckedKernel kernel;
  limit_mappings(kernel, 4);
  Set set("r01,r02,r03,r04,r05");
  EXPECT_EQ(set.details()[0].path, TARE_PATH_RDPMC);
  EXPECT_EQ(set.details()[4].path, TARE_PATH_SYSCALL);
}

TEST_F(MappingFailure, IsAnErrorForThoseWhoRequireTheFastPath) {
  CheckedKernel kernel;
  limit_mappings(kernel, 1);
  tare_set *set = nullptr;
  EXPECT_LT(open_with_flags(&set, "cycles,instructions", TARE_REQUIRE_FAST), 0);
  EXPECT_THAT(tare_last_error(), AllOf(HasSubstr("perf_event_mlock_kb"), HasSubstr("ulimit -l")));
}

}  // namespace
}  // namespace sim
