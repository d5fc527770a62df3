// What stops a hardware count behind the library's back.
#include <sys/prctl.h>
#include <tare/region.h>

#include <filesystem>

#include "hardware_test.h"
#include "settings.h"

namespace support {
namespace {

void expect_no_count(const Set &set, const char *cause, size_t index = 0) {
  EXPECT_EQ(set.detail(index).status, TARE_NOT_COUNTED);
  EXPECT_TRUE(mentions(set.detail(index).cause, {cause}));
}

class Paused : public HardwareTest, public testing::WithParamInterface<uint64_t> {};
INSTANTIATE_TEST_SUITE_P(, Paused, ways_to_read(), name_of_way);

TEST_P(Paused, PrctlMarksItsIntervalAndNoOther) {
  for (const char *events : {"instructions", "cycles,instructions", "instructions,task-clock"}) {
    for (const bool resumes : {false, true}) {
      SCOPED_TRACE(testing::Message() << events << (resumes ? ", resumed" : ""));
      in_child([&] {
        const Set set(events, GetParam());
        Values values(tare_event_count(set));
        ASSERT_OK(tare_start(set));
        spin(kMillion);
        prctl(PR_TASK_PERF_EVENTS_DISABLE);
        spin(kMillion);
        if (resumes) prctl(PR_TASK_PERF_EVENTS_ENABLE);
        EXPECT_EQ(tare_read(set, values.data()), TARE_SOME_NOT_COUNTED);
        EXPECT_EQ(tare_stop(set, values.data()), TARE_SOME_NOT_COUNTED);
        expect_no_count(set, "prctl");
        for (int round = 0; round < 2; round++) {
          EXPECT_THAT(exact_counts_of_loop(set, kMillion),
                      testing::Each(testing::Ge(kMillion / 100)));
          prctl(PR_TASK_PERF_EVENTS_DISABLE);
          spin(kMillion);
        }
      });
    }
  }
}

using PausedRegions = HardwareTest;

TEST_F(PausedRegions, OnlyTheCallsThatSawThePauseAreMissing) {
  in_child([] {
    setenv("TARE_EVENTS", "instructions", 1);
    setenv("TARE_OUTPUT", "/tmp/tare-paused-regions", 1);
    const auto count_of = [](const char *name, const Job &body) {
      std::array<int64_t, 2> values{};
      EXPECT_OK(tare_region_begin(name));
      body();
      EXPECT_EQ(tare_region_peek(name, values.data(), values.size(), nullptr), 2);
      EXPECT_OK(tare_region_end(name));
      return values[1];
    };
    EXPECT_EQ(count_of("off", [] { prctl(PR_TASK_PERF_EVENTS_DISABLE), spin(kMillion); }),
              TARE_MISSING);
    EXPECT_EQ(count_of("still off", [] { spin(kMillion); }), TARE_MISSING);
    prctl(PR_TASK_PERF_EVENTS_ENABLE);
    EXPECT_THAT(count_of("on", [] { spin(kMillion); }), LoopOf(kMillion, kAssertions));
  });
  std::filesystem::remove_all("/tmp/tare-paused-regions");
}

using PinnedCopies = OnCoreType<EmulatorTest>;
EACH_CORE_TYPE(PinnedCopies);

// A whole CPU's pinned events go ahead of any thread's. The first thread sleeps meanwhile.
TEST_P(PinnedCopies, AThreadThatFindsNoCounterMarksTheSum) {
  tare_options one_cpu = in_scope(TARE_SCOPE_CPU);
  const std::string cpu = std::to_string(place_.cpu());
  one_cpu.cpus = cpu.c_str();
  const Set rival(copies("instructions:D", free_counters()), one_cpu);
  const Set set("instructions:D,page-faults", in_scope(TARE_SCOPE_INHERIT));
  for (const bool evicts : {false, true, false}) {
    ASSERT_OK(tare_start(set));
    in_thread([&] {
      nap(50);
      if (evicts) {
        ASSERT_OK(tare_start(rival));
      }
      spin(kMillion);
      if (evicts) tare_stop(rival, nullptr);
    });
    EXPECT_EQ(tare_stop(set, nullptr), evicts ? TARE_SOME_NOT_COUNTED : 0);
    EXPECT_EQ(set.detail(1).status, TARE_EXACT);
    if (evicts)
      expect_no_count(set, "pinned");
    else
      EXPECT_THAT(set.detail().value, LoopOf(kMillion, 10 * kAssertions));
  }
}

TEST_P(PinnedCopies, ManySwitchesAreNoEviction) {
  const Set set("instructions:D", in_scope(TARE_SCOPE_PROCESS));
  ASSERT_OK(tare_start(set));
  for (int thread = 0; thread < 20; thread++) in_thread([] { nap(50); });
  EXPECT_GT(set.stop()[0], 0);
}

}  // namespace
}  // namespace support
