// The PMU of tools/x86-pmu against loops of known length, through Linux's driver and without the
// library. The other tests on it prove nothing unless these pass.
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include <set>

#include "bare_event.h"
#include "hardware_test.h"
#include "settings.h"
#include "x86_loops.h"

namespace support {
namespace {

class EmulatedPmu : public OnCoreType<EmulatorTest> {
 protected:
  static constexpr int64_t kPeriod = 100'016, kTurns = 5 * kMillion, kDue = 2 * kTurns / kPeriod;

  static perf_event_attr event(uint64_t config) {
    return user_mode_event(config, core_types()[GetParam()].pmu);
  }

  // The samples that fell in the loop, or -1 if the kernel refuses the event.
  static int64_t samples_of_loop(unsigned precision) {
    constexpr size_t kRingPages = 8;
    const SteadySampleLimit limit;
    perf_event_attr attr = event(PERF_COUNT_HW_CPU_CYCLES);
    attr.sample_period = kPeriod;
    attr.sample_type = PERF_SAMPLE_IP;
    attr.disabled = 1;
    attr.precise_ip = precision;
    attr.exclude_kernel = precision == 0 || !emulates_amd();  // IBS has no filter
    const BareEvent sampled(attr, kRingPages);
    if (sampled.page == nullptr) return -1;
    ioctl(sampled.fd, PERF_EVENT_IOC_ENABLE, 0);
    branch_loop(kTurns, 0);
    ioctl(sampled.fd, PERF_EVENT_IOC_DISABLE, 0);

    struct Record {
      perf_event_header header;
      const char *ip;
    };
    const char *ring = reinterpret_cast<char *>(sampled.page) + sampled.page->data_offset;
    int64_t samples = 0;
    for (uint64_t at = 0; at < sampled.page->data_head;) {
      const auto &record = *reinterpret_cast<const Record *>(ring + at);
      samples += record.header.type == PERF_RECORD_SAMPLE &&
                 (record.ip == branch_loop_first || record.ip == branch_loop_last);
      at += record.header.size;
    }
    return samples;
  }
};
EACH_CORE_TYPE(EmulatedPmu);

// The rounds last for several ticks, so some are interrupted.
TEST_P(EmulatedPmu, CountsALoopExactlyEveryTime) {
  constexpr uint32_t kShort = 1000;
  for (const auto &[config, expected] : {std::pair{PERF_COUNT_HW_INSTRUCTIONS, 2 * kShort + 2},
                                         {PERF_COUNT_HW_CPU_CYCLES, 2 * kShort + 2},
                                         {PERF_COUNT_HW_BRANCH_INSTRUCTIONS, kShort}}) {
    const BareEvent counter(event(config));
    ASSERT_TRUE(counter.page != nullptr && counter.page->index != 0) << config;
    const volatile perf_event_mmap_page &page = *counter.page;
    std::set<uint32_t> counts;
    for (int round = 0; round < 10'000; round++) {
      const uint32_t lock = page.lock;
      const uint32_t count = count_branch_loop(page.index - 1, kShort);
      if (page.lock == lock) counts.insert(count);
    }
    EXPECT_THAT(counts, testing::ElementsAre(expected)) << config;
  }
}

TEST_P(EmulatedPmu, InterruptsOnceAPeriod) {
  EXPECT_THAT(samples_of_loop(0), Between(kDue - 1, kDue + 1));
}

TEST_P(EmulatedPmu, TakesAPreciseSampleOnceAPeriodUnlessItIsLikeKvm) {
  utsname system{};
  uname(&system);
  const bool has_ibs_only_for_cpus = emulates_amd() && strverscmp(system.release, "6.2") < 0;
  if (emulates_kvm() || has_ibs_only_for_cpus)
    EXPECT_EQ(samples_of_loop(2), -1);
  else  // IBS also counts the kernel's work for each sample
    EXPECT_THAT(samples_of_loop(2), Between(kDue - 1, emulates_amd() ? kDue * 5 / 4 : kDue + 1));
}

TEST_P(EmulatedPmu, GivesPagesAClockUnlessItIsLikeKvm) {
  EXPECT_EQ(pages_have_a_clock(), !emulates_kvm());
}

}  // namespace
}  // namespace support
