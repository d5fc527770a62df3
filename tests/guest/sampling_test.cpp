// Sampling on a PMU, and the instructions that marks and tags cost.
#include <map>

#include "hardware_test.h"
#include "mark_loops.h"
#include "settings.h"
#include "support/samplers.h"

namespace support {
namespace {

class CycleSampling : public EmulatorTest {
  const Setting rate_{kMaxSampleRate};  // the kernel lowers it after slow interrupts
};

// The loop's cycles, with those that PEBS took to write its records.
testing::Matcher<int64_t> SampledLoopOf(int64_t instructions, const Sampler &sampler) {
  const int64_t records = emulates_pebs() ? static_cast<int64_t>(sampler.totals.samples) : 0;
  return LoopOf(instructions + records * kEmulatedPebsCycles, kAssertions);
}

// A fresh buffer's pages are mapped as the marks reach them.
constexpr int64_t kMostForMarks = 100, kMostInFreshBuffer = 115;

// Prints the figure too. The fresh pages of the mark buffer fault in the middle of it.
int64_t instructions_a_request(const char *name, void (*loop)(uint64_t), OutsideCounter::Mode mode,
                               int64_t requests = 20'000) {
  const OutsideCounter outside = OutsideCounter::instructions(mode);
  const auto cost_of = [&](void (*measured)(uint64_t)) {
    measured(1);
    const int64_t before = outside.count();
    measured(requests);
    return outside.count() - before;
  };
  const int64_t each = (cost_of(loop) - cost_of(loop_of_plain_requests) + requests / 2) / requests;
  printf("%s: %lld instructions a request (emulated)\n", name, static_cast<long long>(each));
  EXPECT_GT(each, 0);
  return each;
}

TEST_F(CycleSampling, MarksCostLittleWhileRecordedAndNextToNothingOtherwise) {
  EXPECT_LE(
      instructions_a_request("marks, unrecorded", loop_of_marked_requests, OutsideCounter::kUser),
      28);
  for (const auto mode : {OutsideCounter::kUserAndKernel, OutsideCounter::kUser}) {
    Sampler sampler(every(INT32_MAX, "cycles", TARE_SAMPLE_MARKS));
    const bool with_kernel = mode == OutsideCounter::kUserAndKernel;
    EXPECT_LE(instructions_a_request(with_kernel ? "marks, in a fresh buffer" : "marks",
                                     loop_of_marked_requests, mode),
              with_kernel ? kMostInFreshBuffer : kMostForMarks);
    sampler.finish();
    EXPECT_EQ(sampler.totals.requests, 20'001U);
    EXPECT_EQ(sampler.totals.dropped_marks, 0U);
  }
}

TEST_F(CycleSampling, AKindCostsLessThanTheMarksAroundIt) {
  const auto cost = [](const char *name) {
    return instructions_a_request(name, loop_of_requests_with_kinds, OutsideCounter::kUser);
  };
  EXPECT_LE(cost("marks and a kind, unrecorded"), 40);
  const Sampler sampler(every(INT32_MAX, "cycles", TARE_SAMPLE_MARKS));
  EXPECT_LE(cost("marks and a kind"), 2 * kMostForMarks);
}

TEST_F(CycleSampling, MarksWithTwoCountersStayOnTheFastPath) {
  tare_sampler_options options = every(INT32_MAX, "cpu-clock", TARE_SAMPLE_MARKS);
  options.request_events = "instructions,cycles";
  Sampler sampler(options);
  EXPECT_LE(instructions_a_request("marks with two counters", loop_of_marked_requests,
                                   OutsideCounter::kUser, 10'000),
            260);
  sampler.finish();
  EXPECT_EQ(sampler.all(TARE_RECORD_COUNTS).size(), 10'001U);
  EXPECT_THAT(sampler.notes(), testing::Not(testing::HasSubstr("no counts")));
  loop_of_marked_requests(1);
  EXPECT_LE(
      instructions_a_request("marks, afterwards", loop_of_marked_requests, OutsideCounter::kUser),
      28);
}

TEST_F(CycleSampling, TakesASampleEachPeriod) {
  tare_sampler_options options = every(50'000, nullptr);
  options.batch = 300;
  Sampler sampler(options);
  spin(10 * kMillion);
  sampler.finish();
  EXPECT_STREQ(sampler->event, "cycles");
  EXPECT_EQ(sampler->mechanism, emulates_pebs() ? TARE_BY_BATCHED_PEBS : TARE_BY_OVERFLOW);
  EXPECT_THAT(sampler.totals.samples, Within(199, 201));
  EXPECT_THAT(sampler.totals.events, SampledLoopOf(10 * kMillion, sampler));
  EXPECT_THAT(sampler.notes(), testing::Not(testing::HasSubstr("samples stand for only")));
}

#ifdef __aarch64__
TEST_F(CycleSampling, HasNoPreciseForm) {
  EXPECT_TRUE(
      fails_with(try_sampler(every(1000, "cycles:pp")), EOPNOTSUPP, {"neither PEBS nor IBS"}));
}
#endif

TEST_F(CycleSampling, SaysWhenThreadsEndBeforeTheirFirstSample) {
  Sampler sampler(every(kMillion, "cycles", TARE_SAMPLE_PER_THREAD, getpid()));
  for (int thread = 0; thread < 220; thread++) {
    in_thread([] { spin(kMillion / 2); });
    sampler.drain();
  }
  sampler.finish();
  EXPECT_GE(sampler.totals.events, 110 * kMillion);
  EXPECT_THAT(sampler.notes(), testing::HasSubstr("samples stand for only"));
}

TEST_F(CycleSampling, OnWholeCpusGoesOnAmongManySwitchesOfTheTotalsCounter) {
  Sampler sampler(every(400'000, "cycles", TARE_SAMPLE_KERNEL | TARE_SAMPLE_UNBATCHED, getpid()));
  ASSERT_TRUE(sampler->streams[0]->on_cpus);
  for (int thread = 0; thread < 600; thread++) {
    in_thread([] { spin(100'000); });
    if (thread % 20 == 0) sampler.drain();
  }
  sampler.finish();
  EXPECT_GT(sampler.totals.sampled_events, sampler.totals.cpu_ns * 8 / 10);
  EXPECT_NEAR(sampler.totals.events, sampler.totals.cpu_ns, 0.1 * sampler.totals.cpu_ns);
}

TEST_F(CycleSampling, AtATinyPeriodReportsThrottlingAndTheTrueTotal) {
  Sampler sampler(every(1000, "cycles", TARE_SAMPLE_UNBATCHED));
  spin(20 * kMillion);
  sampler.finish();
  EXPECT_GT(sampler.totals.throttles, 0U);
  EXPECT_EQ(sampler.all(TARE_RECORD_THROTTLE).size(), sampler.totals.throttles);
  EXPECT_LT(sampler.totals.sampled_events, 5U * kMillion);
  EXPECT_THAT(sampler.totals.events, SampledLoopOf(20 * kMillion, sampler));
}

TEST_F(CycleSampling, WithABudgetLeavesATinyPeriodAndWeighsEachSample) {
  tare_sampler_options options = every(20'000, "cycles");
  options.budget = 0.01;
  options.costs = costs_with_alpha(2000);
  Sampler sampler(options);
  for (int round = 0; round < 8; round++) {
    spin(5 * kMillion);
    sampler.drain();
  }
  sampler.finish();
  EXPECT_EQ(sampler.all().front().period, 20'000U);
  EXPECT_GT(sampler.all().back().period, 200'000U);
  EXPECT_THAT(sampler.totals.sampled_events,
              Within(sampler.totals.events * 9 / 10, sampler.totals.events));
}

#ifdef HAS_FIXED_REGISTER
TEST_F(CycleSampling, ATagCostsAFewInstructions) {
  EXPECT_LE(instructions_a_request("tag", loop_of_tagged_requests, OutsideCounter::kUser), 12);
}

TEST_F(HardwareTest, TagsAndTimesTieSamplesToTheSameRequests) {
  Sampler sampler(every(50'000, "cycles", TARE_SAMPLE_TAG | TARE_SAMPLE_MARKS));
  for (uint64_t id = 1; id <= 10; id++) {
    serve_tagged_request(id, kMillion);
    spin(200'000);
  }
  sampler.finish();
  std::map<uint64_t, int> tagged;
  uint64_t open = 0;
  int untagged = 0, disagreements = 0;
  for (const Kept &record : sampler.records) {
    if (record.type == TARE_RECORD_BEGIN) open = record.id;
    if (record.type == TARE_RECORD_END) open = 0;
    if (record.type != TARE_RECORD_SAMPLE) continue;
    (record.flags & TARE_HAS_TAG ? tagged[record.tag] : untagged)++;
    disagreements += sampler->has_time && record.tag != open;
  }
  EXPECT_EQ(tagged.size(), 10U);
  EXPECT_GT(untagged, 0);
  EXPECT_LE(disagreements, 2) << "only a sample between a mark and its tag may differ";
}
#endif

}  // namespace
}  // namespace support
