// The sampler on software events.
#include <fcntl.h>
#include <sys/mman.h>

#include <cmath>
#include <numeric>

#include "software_test.h"
#include "support/samplers.h"

namespace support {
namespace {

using Sampling = SoftwareTest;
using testing::AllOf;
using testing::HasSubstr;

int64_t weight_of(const Records &samples) {
  return std::accumulate(samples.begin(), samples.end(), int64_t{0},
                         [](int64_t sum, const Kept &sample) { return sum + sample.period; });
}

TEST_F(Sampling, ByTimerGivesEachSampleItsThreadTimeAndWeight) {
  const uint64_t before = record_clock_ns();
  Sampler sampler(every(500'000, "cpu-clock"));
  spin(200'000'000);
  sampler.finish();
  EXPECT_EQ(sampler->mechanism, TARE_BY_TIMER);
  ASSERT_GT(sampler.totals.samples, 5U);
  const auto loop = reinterpret_cast<uint64_t>(&spin);
  size_t in_loop = 0;
  for (const Kept &sample : sampler.all()) {
    EXPECT_EQ(sample.tid, thread_id());
    EXPECT_EQ(sample.period, 500'000U);
    EXPECT_THAT(sample.time, Within(before, record_clock_ns()));
    in_loop += sample.ip - loop < 1024;
  }
  EXPECT_GE(in_loop + 2, sampler.totals.samples);
  EXPECT_EQ(sampler.totals.sampled_events, sampler.totals.samples * 500'000);
  EXPECT_GE(sampler.totals.events + 500'000, static_cast<int64_t>(sampler.totals.sampled_events));
}

TEST_F(Sampling, TakesOneFaultInAPeriodWithItsAddress) {
  const OnOneCpu pinned;
  const size_t page = getpagesize();
  auto *memory = static_cast<volatile char *>(
      mmap(nullptr, kPages * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  madvise(const_cast<char *>(memory), kPages * page, MADV_NOHUGEPAGE);
  Sampler sampler(every(10, "page-faults", TARE_SAMPLE_MEMORY));
  for (int64_t i = 0; i < kPages; i++) (void)memory[i * page];
  sampler.finish();
  EXPECT_EQ(static_cast<int64_t>(sampler.totals.samples), sampler.totals.events / 10);
  int64_t inside = 0;
  for (const Kept &sample : sampler.all())
    inside += sample.address - reinterpret_cast<uint64_t>(memory) < kPages * page;
  EXPECT_THAT(inside, Between(kPages / 10 - 40, kPages / 10 + 40));
  munmap(const_cast<char *>(memory), kPages * page);
}

TEST_F(Sampling, AccountsForEveryRecordThatAFullRingLoses) {
  const OnOneCpu pinned;
  tare_sampler_options options = every(1, "page-faults");
  options.ring_bytes = 1;
  Sampler sampler(options);
  ASSERT_EQ(sampler->ring_bytes, static_cast<uint64_t>(getpagesize()));
  // 40 bytes do not divide a page, so draining often makes records wrap around the ring's end.
  for (int round = 0; round < 20; round++) {
    touch_pages(50);
    sampler.drain();
  }
  touch_pages(5000);
  sampler.drain();
  touch_pages(5000);
  sampler.finish();
  if (sampler.notes().find("Before Linux 6.0") != std::string::npos)
    GTEST_SKIP() << sampler.notes();
  EXPECT_GE(sampler.totals.events, 11'000);
  EXPECT_GT(sampler.totals.lost, 5000U);
  EXPECT_EQ(static_cast<int64_t>(sampler.totals.samples + sampler.totals.lost),
            sampler.totals.events);
  uint64_t in_gaps = 0;
  for (const Kept &gap : sampler.all(TARE_RECORD_LOST)) in_gaps += gap.count;
  EXPECT_EQ(in_gaps, sampler.totals.lost);
  for (const Kept &sample : sampler.all()) ASSERT_TRUE(sample.tid == thread_id() && sample.ip != 0);
}

TEST_F(Sampling, TheLastGapDoesNotReachBackToAnIdleCpusLastRecord) {
  in_child([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    tare_sampler_options options = every(1, "page-faults");
    options.ring_bytes = 1;
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    Sampler sampler(options);
    touch_pages(10);
    sampler.drain();
    touch_pages(5000);
    sampler.finish();
    if (sampler.notes().find("Before Linux 6.0") != std::string::npos)
      GTEST_SKIP() << sampler.notes();
    const std::vector<Kept> gaps = sampler.all(TARE_RECORD_LOST);
    ASSERT_FALSE(gaps.empty());
    EXPECT_GE(gaps.back().since, sampler.all().at(9).time);
  });
}

TEST_F(Sampling, SamplesThatTheKernelSkipsLeaveNoGap) {
  tare_sampler_options options = every(20'000, "cpu-clock");
  options.ring_bytes = 256 << 10;
  Sampler sampler(options);
  for (int round = 0; round < 20; round++) {
    spin(10'000'000);
    sampler.drain();
  }
  sampler.finish();
  EXPECT_GT(sampler.totals.samples, 0U);
  EXPECT_EQ(sampler.totals.lost, 0U);
}

TEST_F(Sampling, SkippedSamplesLeaveTheCostOfThoseTaken) {
  for (int round = 0; round < 20; round++) {
    Sampler sampler(every(10'000, "cpu-clock"));
    sampler.finish();
    const tare_sample_totals &totals = sampler.totals;
    // An alpha of 1,000, and a period's rounding at each end and on each CPU.
    EXPECT_THAT(totals.sample_cost + 4000,
                Within(totals.samples * 1000, totals.cpu_ns / 10 + 8000));
  }
}

TEST_F(Sampling, AtTwiceTheCeilingStartsLowerAndReportsBothRates) {
  const auto ceiling = static_cast<uint64_t>(kernel_setting("perf_event_max_sample_rate"));
  tare_sampler_options options = every(0, "page-faults");
  options.rate = 2 * ceiling;
  Sampler sampler(options);
  touch_pages(kPages);
  sampler.finish();
  EXPECT_EQ(sampler->asked_rate, 2 * ceiling);
  EXPECT_EQ(sampler->rate, ceiling);
  EXPECT_GT(sampler.totals.samples, 0U);
  EXPECT_THAT(sampler.notes(), AllOf(HasSubstr(std::to_string(2 * ceiling)),
                                     HasSubstr(" " + std::to_string(ceiling) + " ")));
}

TEST_F(Sampling, SaysThatATimerHasAShortestPeriod) {
  Sampler sampler(every(100, "cpu-clock"));
  sampler.finish();
  EXPECT_EQ(sampler->period, 10'000U);
  EXPECT_THAT(sampler.notes(), AllOf(HasSubstr("period of 100 "), HasSubstr("10000")));
}

// The kernel would leave the old period with a thread that inherited the event.
TEST_F(Sampling, WithABudgetLengthensThePeriodOfEveryThreadAndKeepsWeightsRight) {
  const OnOneCpu pinned;
  tare_sampler_options options = every(1, "page-faults", 0, getpid());
  options.budget = 0.5;
  options.costs = costs_with_alpha(20'000);
  Sampler sampler(options);
  Worker later(Worker::kThread, [] { touch_pages(2000); });
  for (int round = 0; round < 40 && sampler.totals.period_changes == 0; round++) {
    later.do_job();
    sampler.drain();
  }
  sampler.drain();
  const uint64_t period = sampler.totals.period, since = record_clock_ns();
  ASSERT_GT(period, 1U);
  later.do_job();
  sampler.finish();
  ASSERT_EQ(sampler.totals.lost, 0U);
  Records recent;
  for (const Kept &sample : sampler.all())
    if (sample.time > since && sample.tid == later.id()) recent.push_back(sample);
  EXPECT_THAT(weight_of(recent), Between(2000 - period, 2600 + period));
  EXPECT_EQ(sampler.all().front().period, 1U);
  EXPECT_THAT(weight_of(sampler.all()),
              Between(sampler.totals.events - 6 * period - 200, sampler.totals.events + 200));
}

TEST_F(Sampling, TellsBlockingFromPreemption) {
  const OnOneCpu pinned;
  Worker rival(Worker::kThread, [] { burn_cpu(30 * kMillisecond); });
  Sampler sampler(every(kMillisecond, "cpu-clock", TARE_SAMPLE_SWITCHES));
  usleep(2000);
  const uint64_t awake = record_clock_ns();
  rival.begin_job();
  while (!rival.job_is_done()) spin(10'000);
  sampler.finish();
  int blocked = 0, preempted = 0;
  for (const Kept &out : sampler.all(TARE_RECORD_SWITCH_OUT)) {
    blocked += out.time < awake && !(out.flags & TARE_PREEMPTED);
    preempted += out.time > awake && out.flags & TARE_PREEMPTED;
  }
  EXPECT_GE(blocked, 1);
  EXPECT_GE(preempted, 1);
  EXPECT_THAT(sampler.all(TARE_RECORD_SWITCH_IN).size(),
              Within(sampler.totals.switches - 1, sampler.totals.switches + 1));
}

TEST_F(Sampling, IdentifiesCodeThatWasLoadedBeforeAndAfterTheStart) {
  Sampler sampler(every(kMillisecond, "cpu-clock", TARE_SAMPLE_MAPPINGS));
  sampler.drain();
  const int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  void *again = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
  sampler.finish();
  munmap(again, 1);
  close(fd);
  const auto holding = [&](uint64_t address) {
    for (const Kept &mapping : sampler.all(TARE_RECORD_MAPPING))
      if (address - mapping.start < mapping.length) return mapping;
    throw std::runtime_error("no mapping holds the address");
  };
  const Kept old = holding(reinterpret_cast<uint64_t>(&spin)),
             fresh = holding(reinterpret_cast<uint64_t>(again));
  EXPECT_EQ(old.flags, TARE_PREEXISTING);
  EXPECT_EQ(fresh.flags, 0U);
  EXPECT_GT(old.file_size, 0U);
  EXPECT_EQ(old.text, fresh.text);
  EXPECT_EQ(old.build_id, fresh.build_id) << "tare reads the first, and the kernel the second";
}

TEST_F(Sampling, AsAnOrdinaryUserSaysWhatItCannotSee) {
  in_child([] {
    if (!drop_privileges() || !may_count() || may_count_kernel())
      GTEST_SKIP() << "no user here may count user mode alone";
    Sampler sampler(
        every(200'000, nullptr, TARE_SAMPLE_KERNEL | TARE_SAMPLE_SWITCHES | TARE_SAMPLE_FAULTS));
    touch_pages(kPages);
    nap();
    spin(50'000'000);
    sampler.finish();
    EXPECT_THAT(sampler.notes(), HasSubstr("Time in the kernel is not sampled"));
    EXPECT_GT(sampler.totals.samples, 0U);
    EXPECT_GT(sampler.totals.switches, 0U);
    EXPECT_THAT(weight_of(sampler.all(TARE_RECORD_FAULT)), FaultsOf(kPages - 64, 600));
  });
}

TEST_F(Sampling, RefusesWhatCannotBeDoneAndLeavesNothingOpen) {
  const std::string before = held_resources();
  EXPECT_TRUE(fails_with(try_sampler(every(1, "cpu-clock", TARE_SAMPLE_PRECISE)), EOPNOTSUPP,
                         {"\"cpu-clock\" precisely", "PEBS or IBS"}));
  EXPECT_TRUE(fails_with(try_sampler(every(1, "cpu-clock,page-faults")), EINVAL, {"one event"}));
  EXPECT_TRUE(fails_with(try_sampler(every(1, "x = task-clock / 2")), EINVAL, {"single event"}));
  EXPECT_LT(try_sampler(every(1, "page-fautls")), 0);
  EXPECT_TRUE(mentions(tare_last_error(), {"page-fautls"}));
  EXPECT_TRUE(fails_with(try_sampler(every(1, "cpu-clock", 0, INT32_MAX)), ESRCH, {"no process"}));
  EXPECT_TRUE(fails_with(try_sampler(every(1, "cpu-clock", uint64_t{1} << 63)), EINVAL, {"flags"}));
  for (const double budget : {-0.01, 2.0, std::nan("")}) {
    tare_sampler_options options = every(0, "cpu-clock");
    options.budget = budget;
    EXPECT_TRUE(fails_with(try_sampler(options), EINVAL, {"budget"}));
  }
  if (!has_pmu()) {
    EXPECT_LT(try_sampler(every(1000, "cycles", TARE_SAMPLE_PRECISE)), 0);
    EXPECT_TRUE(mentions(tare_last_error(), {"\"cycles\"", "no hardware counters"}));
  }
  Sampler(every(kMillisecond, "cpu-clock", TARE_SAMPLE_FAULTS)).finish();
  EXPECT_EQ(held_resources(), before);
}

TEST_F(Sampling, GoesOnWhenAForkedChildClosesItsCopy) {
  Sampler sampler(every(1, "page-faults", TARE_SAMPLE_MARKS));
  in_child([&] {
    EXPECT_TRUE(fails_with(tare_sampler_drain(sampler.get(), nullptr, nullptr), EPERM, {"fork"}));
    EXPECT_TRUE(fails_with(tare_sampler_stop(sampler.get()), EPERM, {"fork"}));
    tare_sampler_close(sampler.get());
  });
  tare_request_begin(1);
  touch_pages(100);
  tare_request_end();
  sampler.finish();
  EXPECT_GE(sampler.totals.samples, 100U);
  EXPECT_EQ(sampler.totals.requests, 1U);
}

}  // namespace
}  // namespace support
