// The drop-in libpapi, and overflow, on hardware counters.
#include "hardware_test.h"
#include "settings.h"
#include "support/overflowing_set.h"
#include "support/papi_sets.h"

namespace support {
namespace {

class Papi : public HardwareTest {
  PapiLibrary library_;
};

class EmulatedPapi : public OnCoreType<EmulatorTest> {
  PapiLibrary library_;
};
EACH_CORE_TYPE(EmulatedPapi);

using HardwareOverflow = EmulatorTest;

// Another name for the same event, and so another counter.
int add_copy(int set, int number) {
  return PAPI_add_named_event(set, ("copy" + std::to_string(number) + " = instructions").c_str());
}

// The kernel's own work can take 3 ms of one group's turn, and scaling takes that for the loop's.
void expect_estimates_of_a_loop(int set) {
  EXPECT_THAT(papi_count(set, [] { spin(100 * kMillion); }),
              testing::Each(Between(95 * kMillion, 105 * kMillion)));
}

TEST_F(Papi, CountsALoopOfKnownLength) {
  const int set = papi_set({"PAPI_TOT_CYC", "PAPI_TOT_INS"});
  for (const int64_t length : {kMillion, int64_t{2000}, 5 * kMillion})
    EXPECT_THAT(papi_count(set, [length] { spin(length); })[1], LoopOf(length, 1500));
}

TEST_P(EmulatedPapi, APresetThatNeverCountsIsNotOffered) {
  if (!emulates_a_guest()) GTEST_SKIP() << "this machine shows no hypervisor";
  const int silent = emulates({"arm64"}) ? PAPI_BR_INS : PAPI_BR_MSP;
  EXPECT_EQ(PAPI_query_event(silent), PAPI_ENOEVNT);
  EXPECT_EQ(PAPI_add_event(papi_set({"PAPI_TOT_INS"}), silent), PAPI_ENOEVNT);
}

TEST_P(EmulatedPapi, ADomainChoosesTheModes) {
  const int set = papi_set({"PAPI_TOT_INS"});
  const auto count_in = [set](int domain) {
    EXPECT_OK(set_domain(set, domain));
    return papi_count(set, [] {
      spin(kMillion);
      for (int i = 0; i < 1000; i++) getppid();
    })[0];
  };
  const long long user = count_in(PAPI_DOM_USER), kernel = count_in(PAPI_DOM_KERNEL);
  EXPECT_THAT(user, LoopOf(kMillion, 50'000));
  EXPECT_THAT(kernel, Between(50'000, kMillion / 2));
  EXPECT_NEAR(count_in(PAPI_DOM_ALL), user + kernel, 30'000);
}

TEST_P(EmulatedPapi, OnlyAMultiplexedSetTakesMoreEventsThanThereAreCounters) {
  const int set = papi_set({});
  const int counters = free_counters_on_every_type();
  int added = 0;
  while (added < counters) ASSERT_OK(add_copy(set, added++));
  EXPECT_EQ(add_copy(set, added), PAPI_ECNFLCT);
  EXPECT_THAT(papi_count(set, [] { spin(kMillion); }), testing::Each(LoopOf(kMillion, 1500)));
  ASSERT_OK(PAPI_set_multiplex(set));
  while (added < counters + 3) ASSERT_OK(add_copy(set, added++));
  expect_estimates_of_a_loop(set);
}

TEST_F(Papi, CountsOnFromWhatWasWritten) {
  const int set = papi_set({"PAPI_TOT_INS"});
  long long from = 7 * kMillion;
  const Counts counts = papi_count(set, [&] {
    spin(kMillion);
    PAPI_write(set, &from);
    spin(kMillion);
  });
  EXPECT_THAT(counts[0] - from, LoopOf(kMillion, 3000));
}

TEST_P(EmulatedPapi, AnExclusiveEventMustComeFirstAndPinningIsTheSets) {
  EXPECT_EQ(PAPI_add_named_event(papi_set({"instructions"}), "instructions:excl=1"), PAPI_ECNFLCT);
  const int set = papi_set({});
  ASSERT_OK(PAPI_set_multiplex(set));
  for (int i = 1; i <= free_counters_on_every_type() + 2; i++) {
    const std::string name = "instructions:pinned=1:period=" + std::to_string(i);
    ASSERT_OK(PAPI_add_named_event(set, name.c_str()));
  }
  expect_estimates_of_a_loop(set);
}

TEST_P(EmulatedPapi, QueriesAndOtherSetsDoNotDisturbTheRunningOne) {
  const int running = papi_set({}), later = papi_set({});
  const int events = free_counters_on_every_type() - 1;
  for (int i = 0; i < events; i++) ASSERT_OK(add_copy(running, i));
  const Counts asking = papi_count(running, [] {
    PAPI_get_component_info(0);
    PAPI_query_event(PAPI_TOT_INS);
  });
  EXPECT_GT(asking[0], 0);
  const Counts building = papi_count(running, [=] {
    for (int i = 0; i < events; i++) EXPECT_OK(add_copy(later, i));
  });
  EXPECT_GT(building[0], 0);
  EXPECT_THAT(papi_count(later, [] { spin(kMillion); }), testing::Each(LoopOf(kMillion, 1500)));
}

TEST_P(EmulatedPapi, ASetThatFillsThePmuCanBeBuiltWhileAnotherDoes) {
  const int running = papi_set({}), later = papi_set({});
  const int events = free_counters_on_every_type();
  for (int i = 0; i < events; i++) ASSERT_OK(add_copy(running, i));
  Counts totals(events);
  ASSERT_OK(PAPI_start(running));
  EXPECT_OK(PAPI_query_event(PAPI_TOT_INS));
  EXPECT_OK(PAPI_accum(running, totals.data()));
  for (int i = 0; i < events; i++) EXPECT_OK(add_copy(later, i));
  EXPECT_EQ(add_copy(later, events), PAPI_ECNFLCT);
  EXPECT_OK(PAPI_stop(running, totals.data()));
  for (const int set : {later, running, later})
    EXPECT_THAT(papi_count(set, [] { spin(kMillion); }), testing::Each(LoopOf(kMillion, 1500)));
}

TEST_P(EmulatedPapi, BuildingASetForTheWholeCpuLeavesTheThreadsSetItsCounters) {
  const int running = papi_set({}), wide = papi_set({}), events = free_counters_on_every_type();
  for (int i = 0; i < events; i++) ASSERT_OK(add_copy(running, i));
  const std::string on_cpu = "instructions:cpu=" + std::to_string(place_.cpu());
  const Counts counts = papi_count(running, [&] {
    EXPECT_OK(PAPI_add_named_event(wide, on_cpu.c_str()));
    EXPECT_OK(PAPI_add_named_event(wide, ("second = " + on_cpu).c_str()));
    spin(10 * kMillion);
  });
  EXPECT_THAT(counts, testing::Each(LoopOf(10 * kMillion, kMillion)));
}

TEST_P(EmulatedPapi, IsExactInEachThreadBesideAMonitorThatFillsThePmu) {
  const int events = free_counters_on_every_type();
  tare_options whole_cpus = with_flags(0);
  whole_cpus.scope = TARE_SCOPE_CPU;
  const Set monitor(copies("instructions", 2 * events), whole_cpus);
  ASSERT_OK(tare_start(monitor));
  const auto count = [events] {
    const int set = papi_set({});
    for (int i = 0; i < events; i++) ASSERT_OK(add_copy(set, i));
    for (const int64_t length : {20 * kMillion, int64_t{2000}})
      EXPECT_THAT(papi_count(set, [length] { spin(length); }), testing::Each(LoopOf(length, 9000)));
  };
  count();
  in_thread(count);
}

TEST_P(EmulatedPapi, FollowsItsThreadOverEveryTypeOfCore) {
  const int set = papi_set({"PAPI_TOT_INS", "PAPI_TOT_CYC"});
  int64_t work = 0;
  const Counts counts = papi_count(set, [&] {
    for (int round = 0; round < 3; round++) {
      for (const CoreType &type : core_types()) {
        cpu_set_t cpus{};
        for (const int cpu : type.cpus) CPU_SET(cpu, &cpus);
        ASSERT_EQ(sched_setaffinity(0, sizeof cpus, &cpus), 0);
        spin(10 * kMillion);
        work += 10 * kMillion;
        Counts so_far(2);
        EXPECT_OK(PAPI_read(set, so_far.data()));
      }
    }
  });
  EXPECT_THAT(counts[0], LoopOf(work, kMillion));
}

// About one addition in a hundred meets the tick at which the kernel rotates events.
TEST_P(EmulatedPapi, ATickDuringAnAdditionLeavesTheRunningSetItsCounters) {
  const int running = papi_set({}), other = papi_set({}), events = free_counters_on_every_type();
  for (int i = 0; i < events; i++) ASSERT_OK(add_copy(running, i));
  Counts values(events);
  ASSERT_OK(PAPI_start(running));
  for (int round = 0; round < 300; round++) {
    for (int i = 0; i < events; i++) {
      ASSERT_OK(add_copy(other, i));
      ASSERT_OK(PAPI_read(running, values.data())) << round;
    }
    ASSERT_OK(PAPI_cleanup_eventset(other));
  }
}

// As a profiler does: it reads and resets at each boundary, much faster than events take turns.
TEST_P(EmulatedPapi, ShortStretchesOfAMultiplexedSetAddUp) {
  const int set = papi_set({"PAPI_TOT_INS"}), events = free_counters() + 2;
  ASSERT_OK(PAPI_set_multiplex(set));
  for (int i = 1; i < events; i++) ASSERT_OK(add_copy(set, i));
  constexpr int64_t kRounds = 300, kShort = 300'000, kLong = 1'400'000;
  Counts values(events), in_short(events), in_long(events);
  ASSERT_OK(PAPI_start(set));
  for (int round = 0; round < kRounds; round++) {
    spin(kShort);
    ASSERT_OK(PAPI_read(set, values.data()));
    ASSERT_OK(PAPI_reset(set));
    for (int i = 0; i < events; i++) in_short[i] += values[i];
    spin(kLong);
    ASSERT_OK(PAPI_accum(set, in_long.data()));
  }
  const auto near = [](int64_t count) {
    return testing::Each(Between(count * 85 / 100, count * 115 / 100));
  };
  EXPECT_THAT(in_short, near(kRounds * kShort));
  EXPECT_THAT(in_long, near(kRounds * kLong));
  spin(150 * kMillion);
  EXPECT_OK(PAPI_stop(set, values.data()));
  EXPECT_THAT(values, near(150 * kMillion));
  EXPECT_THAT(papi_count(set, [] { spin(50 * kMillion); }), near(50 * kMillion));
}

TEST_P(EmulatedPapi, AMultiplexedSetThatFitsIsExactAfterAReset) {
  const int set = papi_set({"PAPI_TOT_INS"});
  ASSERT_OK(PAPI_set_multiplex(set));
  long long count = 0;
  ASSERT_OK(PAPI_start(set));
  spin(5 * kMillion);
  ASSERT_OK(PAPI_reset(set));
  spin(kMillion);
  ASSERT_OK(PAPI_read(set, &count));
  EXPECT_THAT(count, LoopOf(kMillion, 5000));
  in_thread([&] { EXPECT_OK(PAPI_stop(set, &count)); });
  EXPECT_THAT(count, LoopOf(kMillion, 100'000));
}

TEST_P(EmulatedPapi, AnEventThatNeverGotACounterIsAnErrorAtTheStop) {
  const int set = papi_set({"PAPI_TOT_INS"});
  ASSERT_OK(PAPI_set_multiplex(set));
  const CounterThief thief;
  long long count = -1, total = 7;
  ASSERT_OK(PAPI_start(set));
  spin(kMillion);
  EXPECT_OK(PAPI_read(set, &count));
  EXPECT_EQ(count, 0);
  EXPECT_OK(PAPI_accum(set, &total));
  EXPECT_EQ(total, 7);
  spin(kMillion);
  EXPECT_EQ(PAPI_stop(set, &count), PAPI_ECLOST);
  EXPECT_EQ(count, LLONG_MIN);
  EXPECT_EQ(papi_state(set) & PAPI_STOPPED, PAPI_STOPPED);
  EXPECT_EQ(PAPI_read(set, &count), PAPI_ECLOST);
  ASSERT_OK(PAPI_start(set));
  spin(kMillion);
  EXPECT_EQ(PAPI_stop(set, nullptr), PAPI_ECLOST);
}

TEST_P(EmulatedPapi, ASetThatPinnedEventsKeptOffIsAnErrorUntilItsNextStart) {
  CounterThief thief;
  const int set = papi_set({"PAPI_TOT_INS"});
  long long count = 0;
  ASSERT_OK(PAPI_start(set));
  spin(kMillion);
  thief.give_back();
  spin(kMillion);
  EXPECT_EQ(PAPI_stop(set, &count), PAPI_ECLOST);
  EXPECT_EQ(count, LLONG_MIN);
  EXPECT_THAT(papi_count(set, [] { spin(kMillion); })[0], LoopOf(kMillion, 1500));
}

#ifdef __x86_64__
TEST_P(EmulatedPapi, OnSkylakeOperationsAndCyclesNeedTheWatchdogsCounter) {
  if (!emulates({"skylake"})) GTEST_SKIP() << "PAPI_FP_OPS leaves counters free here";
  const Setting watchdog(kWatchdog);
  watchdog.set(1);
  const int set = papi_set({"PAPI_FP_OPS"});
  EXPECT_EQ(PAPI_add_event(set, PAPI_TOT_CYC), PAPI_ECNFLCT);
  EXPECT_TRUE(mentions(tare_last_error(), {"nmi_watchdog=0"}));
  watchdog.set(0);
  EXPECT_OK(PAPI_add_event(set, PAPI_TOT_CYC));
  EXPECT_THAT(papi_count(set, [] { spin(kMillion); })[1], LoopOf(kMillion, 1500));
}
#endif

TEST_P(EmulatedPapi, ANameCanSayWhichCpuToCount) {
  const int set = papi_set({("instructions:cpu=" + std::to_string(place_.cpu())).c_str()});
  EXPECT_EQ(PAPI_add_named_event(set, "cycles"), PAPI_ECNFLCT);
  Worker other(Worker::kProcess, [] { spin(10 * kMillion); });
  EXPECT_THAT(papi_count(set, [&] { other.do_job(); })[0], LoopOf(10 * kMillion, 50'000));
}

// The arm64 emulator interrupts on time only for cycles. Emulated cycles equal instructions.
TEST_F(HardwareOverflow, LeavesTotalsExactAndReadsInUserMode) {
  OverflowingSet set("cycles,instructions,cycles", {kMillion, 0, 3 * kMillion});
  ASSERT_OK(set.opened);
  const Values totals = exact_counts_of_loop(set, 30 * kMillion + kMillion / 2);
  EXPECT_EQ(set.calls, (Values{30, 0, 10}));
  EXPECT_THAT(totals, testing::Each(LoopOf(30 * kMillion + kMillion / 2, 40 * 1000)));
  EXPECT_LT(set.last_address - reinterpret_cast<uintptr_t>(&spin), 2048U);
  tare_detail details[3];
  ASSERT_OK(tare_start(set));
  ASSERT_OK(tare_details(set, details, sizeof *details));
  EXPECT_EQ(details[0].path, kUserPath);
}

#ifdef __x86_64__
TEST_F(HardwareOverflow, APeriodOfOneIsRefused) {
  EXPECT_TRUE(fails_with(OverflowingSet("branches", {1}).opened, EINVAL, {"longer period"}));
}
#endif

TEST_F(HardwareOverflow, AnEventThatTheKernelPausedIsNotCounted) {
  const Setting limit(kMaxSampleRate);
  const int rate = limit.get();
  limit.set(1000);
  OverflowingSet set("cycles", {50'000});
  const Measurement paused = measure_loop(set, 20 * kMillion);
  limit.set(rate);
  EXPECT_EQ(paused.result, TARE_SOME_NOT_COUNTED);
  EXPECT_EQ(paused.values[0], TARE_MISSING);
  tare_detail detail{};
  tare_details(set, &detail, sizeof detail);
  EXPECT_TRUE(mentions(detail.cause, {"perf_event_max_sample_rate"}));
  EXPECT_THAT(exact_counts_of_loop(set, kMillion)[0], LoopOf(kMillion, 25'000));
}

}  // namespace
}  // namespace support
