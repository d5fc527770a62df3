// The model must be as unforgiving as Linux, or the tests that run on it prove nothing.
#include <unistd.h>

#include <cerrno>
#include <list>

#include "fixture.h"
#include "model/sweep.h"

extern "C" {
#include "kernel/syscalls.h"
}

namespace sim {
namespace {

using Model = Test;
using Stepper = SteppingTest;

uint64_t execute_rdpmc(uint32_t selector) {
  uint32_t low = 0;
  uint32_t high = 0;
  asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(selector) : "memory");
  return uint64_t{high} << 32 | low;
}

// An event used without the library. A leader is opened disabled, and a member enabled.
struct BareEvent {
  int fd;
  const volatile perf_event_mmap_page *page = nullptr;
  void *mapping = nullptr;

  explicit BareEvent(Code code, int group_fd = -1, bool pinned = false) {
    perf_event_attr attr = {};
    attr.type = code.first;
    attr.config = code.second;
    attr.exclude_kernel = 1;
    attr.disabled = group_fd == -1;
    attr.pinned = pinned;
    fd = sys_perf_open(&attr, 0, -1, group_fd);
  }
  ~BareEvent() {
    if (mapping) sys_perf_unmap(mapping, getpagesize());
    if (fd >= 0) sys_perf_close(fd);
  }
  BareEvent(const BareEvent &) = delete;
  BareEvent &operator=(const BareEvent &) = delete;

  void map() {
    ASSERT_EQ(sys_perf_map(fd, getpagesize(), &mapping), 0);
    page = static_cast<perf_event_mmap_page *>(mapping);
  }
  void ioctl(unsigned long request) const { ASSERT_EQ(sys_perf_ioctl(fd, request, 0), 0); }
  void map_and_enable() {
    map();
    ioctl(PERF_EVENT_IOC_ENABLE);
  }

  // TARE_MISSING if the kernel gives no bytes.
  int64_t read() const {
    int64_t count = 0;
    return sys_perf_read(fd, &count, sizeof count) == 0 ? TARE_MISSING : count;
  }

  int64_t read_page() const {
    const int unused = 64 - page->pmc_width;
    return page->offset +
           (static_cast<int64_t>(execute_rdpmc(page->index - 1) << unused) >> unused);
  }
};

TEST_F(Model, CountersStartNegative) {
  CheckedKernel kernel;
  BareEvent event(raw(0));
  event.map_and_enable();
  kernel.work(5);
  EXPECT_EQ(execute_rdpmc(event.page->index - 1), (uint64_t{1} << 47) + 6);
  EXPECT_EQ(event.read_page(), 5);
}

TEST_F(Model, APageIsTooLowByTheCountersRangeIfMappedAfterARead) {
  CheckedKernel kernel(machine_of_width(40));
  BareEvent event(raw(0));
  event.ioctl(PERF_EVENT_IOC_ENABLE);
  kernel.work(5);
  EXPECT_EQ(event.read(), 5);
  event.map();
  EXPECT_EQ(event.read_page(), 5 - (int64_t{1} << 40));
}

TEST_F(Model, AMembersUpdateLeavesTheLeadersPageAlone) {
  CheckedKernel kernel;
  BareEvent leader(kInstructions);
  BareEvent member(raw(0), leader.fd);
  member.map();
  leader.map_and_enable();
  EXPECT_EQ(+leader.page->index, kFixedSelector + 1);
  const uint32_t leader_lock = leader.page->lock;
  const uint32_t member_index = member.page->index;
  kernel.work(5);
  kernel.move(raw(0));
  kernel.overflow(raw(0));
  kernel.work(5);
  EXPECT_EQ(+leader.page->lock, leader_lock);
  EXPECT_NE(+member.page->index, member_index);
  EXPECT_EQ(member.read_page(), 10);
}

TEST_F(Model, AGroupThatPassesValidationMayNeverRun) {
  CheckedKernel kernel;
  kernel.occupy(general(0));
  BareEvent leader(raw(0));
  std::list<BareEvent> members;
  for (int i = 0; i < 3; ++i) EXPECT_GE(members.emplace_back(raw(1), leader.fd).fd, 0);
  EXPECT_EQ(BareEvent(raw(1), leader.fd).fd, -EINVAL);
  leader.map_and_enable();
  kernel.elapse(kAge);
  EXPECT_GE(+leader.page->time_enabled, kAge);
  EXPECT_EQ(+leader.page->time_running, 0U);
  EXPECT_EQ(+leader.page->index, 0U);
}

TEST_F(Model, APinnedEventWithNoCounterGivesNoBytesUntilEnabledAgain) {
  CheckedKernel kernel;
  BareEvent event(raw(0), -1, true);
  event.map_and_enable();
  kernel.work(5);
  kernel.occupy(kAllCounters);
  kernel.occupy(0);
  EXPECT_EQ(event.read(), TARE_MISSING);
  EXPECT_EQ(+event.page->index, 0U);
  event.ioctl(PERF_EVENT_IOC_ENABLE);
  EXPECT_EQ(event.read(), 5);
}

TEST_F(Model, AnEventOfAnotherCoreTypeStandsStill) {
  Machine machine;
  machine.pmus.push_back({"cpu_atom", 10, "1"});
  CheckedKernel kernel(machine);
  BareEvent event({PERF_TYPE_HARDWARE, uint64_t{10} << 32 | kCycles.second});
  event.map_and_enable();
  kernel.work(100);
  kernel.migrate("cpu_atom");
  kernel.work(5);
  EXPECT_EQ(event.read_page(), 5);
}

TEST_F(Model, ASelectorThatThePmuLacksIsAFault) {
  const Kernel kernel({});
  BareEvent event(raw(0));
  event.map_and_enable();
  execute_rdpmc(3);
  execute_rdpmc(kFixedSelector + 2);
  EXPECT_STREQ(kernel.fault(), "");
  execute_rdpmc(4);
  EXPECT_THAT(kernel.fault(), testing::HasSubstr("lacks"));
}

__attribute__((naked)) int four_instructions(tare_set * /*set*/, int64_t * /*values*/) {
  asm("xor %ecx, %ecx; rdpmc; mov $7, %eax; ret");
}

TEST_F(Stepper, VisitsEveryBoundaryIncludingTheOneAfterRdpmc) {
  const CheckedKernel kernel;
  BareEvent event(raw(0));
  event.map_and_enable();
  std::vector<size_t> rdpmcs_done;
  const auto note = [&](Boundary) {
    rdpmcs_done.push_back(kernel.rdpmc_count);
    return true;
  };
  EXPECT_EQ(step_through(four_instructions, nullptr, nullptr, note), 7);
  EXPECT_THAT(rdpmcs_done, testing::ElementsAre(0, 0, 1, 1, 1));
}

// Adds to *progress before a loop, twice in it and after it.
__attribute__((naked)) int counts_itself(tare_set * /*set*/, int64_t * /*progress*/) {
  asm("incq (%rsi); mov $2, %ecx; 1: incq (%rsi); loop 1b; incq (%rsi); ret");
}

TEST_F(Stepper, ASweepInterruptsAtEachBoundaryOnce) {
  const CheckedKernel kernel;
  Values seen;
  for (Sweep sweep; !sweep.done();) {
    int64_t progress = 0;
    ASSERT_TRUE(
        sweep.interrupt(counts_itself, nullptr, &progress, [&] { seen.push_back(progress); }));
    EXPECT_EQ(progress, 4);
  }
  EXPECT_EQ(seen, (Values{0, 1, 1, 2, 2, 3, 3, 4, 4}));
}

}  // namespace
}  // namespace sim
