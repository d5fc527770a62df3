// Hardware counters for each request.
#include "hardware_test.h"
#include "native/collecting.h"

namespace support {
namespace {

class MarkCounts : public EmulatorTest {
 protected:
  void SetUp() override {
    EmulatorTest::SetUp();
    serve_requests(0, 1);  // closes what an earlier test's recording has left
  }

  static void serve_loop(uint64_t id, int64_t instructions) {
    tare_request_begin(id);
    spin(instructions);
    tare_request_end();
  }

  OnOneCpu place_;
};

TEST_F(MarkCounts, AreExactOnEveryPath) {
  Collector collector("instructions,cycles");
  nap();  // the first has the dynamic linker's work in it
  for (uint64_t id = 1; id <= 3000; id++) {
    if (id % 100 == 0) nap();
    tare_request_begin(id);
    spin(static_cast<int64_t>(id) * 10);
    if (id % 70 == 0) nap();
    tare_request_end();
  }
  collector.finish();
  int64_t least = INT64_MAX, most = 0;
  for (uint64_t id = 1; id <= 3000; id++) {
    const int64_t loop = static_cast<int64_t>(id) * 10;
    ASSERT_THAT(collector.counted[id], testing::Each(LoopOf(loop, 900))) << id;
    least = std::min(least, collector.counted[id][0] - loop);
    most = std::max(most, collector.counted[id][0] - loop);
  }
  printf("counted beside a request's work: %lld to %lld instructions (emulated)\n",
         static_cast<long long>(least), static_cast<long long>(most));
  EXPECT_EQ(collector.notes, "");
}

TEST_F(MarkCounts, MixWithSoftwareEventsAndSums) {
  Collector collector("twice = instructions + cycles,page-faults,task-clock");
  for (uint64_t id = 1; id <= 100; id++) serve_loop(id, 100'000);
  collector.finish();
  for (uint64_t id = 2; id <= 100; id++) {
    ASSERT_THAT(collector.counted[id],
                testing::ElementsAre(LoopOf(200'000, 20'000), 0, testing::Ge(99'000)));
  }
}

TEST_F(MarkCounts, AreMissingAndNeverScaledWithoutACounter) {
  Collector collector("instructions,page-faults");
  serve_loop(1, 1000);
  tare_request_begin(2);
  spin(kMillion);
  CounterThief thief;
  spin(kMillion);
  thief.give_back();
  spin(20 * kMillion);  // until a tick has dealt the counters again
  tare_request_end();
  serve_loop(3, 1000);
  collector.finish();
  EXPECT_THAT(collector.counted[2], testing::ElementsAre(TARE_MISSING, testing::Ge(0)));
  EXPECT_THAT(collector.counted[3], testing::ElementsAre(LoopOf(1000, 5000), 0));
  EXPECT_THAT(collector.notes, testing::HasSubstr("counters"));
}

TEST_F(MarkCounts, GiveWayToASetOfTheWholeProcess) {
  Collector collector("instructions");
  serve_loop(1, 1000);
  const Set own("instructions",
                tare_options{sizeof(tare_options), 0, TARE_SCOPE_PROCESS, 0, nullptr});
  ASSERT_OK(tare_start(own));
  tare_request_begin(2);
  nap();
  tare_request_end();
  in_thread([] { serve_loop(3, 1000); });
  collector.finish();
  EXPECT_THAT(collector.counted[1], testing::ElementsAre(LoopOf(1000, 5000)));
  EXPECT_THAT(collector.counted[2], testing::ElementsAre(TARE_MISSING));
  EXPECT_THAT(collector.counted[3], testing::ElementsAre(TARE_MISSING));
  EXPECT_THAT(collector.notes, testing::HasSubstr("its own sets come first"));
}

TEST_F(MarkCounts, LeaveEveryCounterToTheThreadsOwnSet) {
  std::string all = "instructions";
  for (int i = free_counters(); i > 1; i--) all += ",instructions";
  Collector collector("instructions");
  in_thread([&] {
    serve_loop(1, 1000);
    tare_request_begin(2);
    const Set later(all);
    EXPECT_THAT(exact_counts_of_loop(later, 20 * kMillion),
                testing::Each(LoopOf(20 * kMillion, 5000)));
    tare_request_end();
    serve_loop(3, 1000);
  });
  in_thread([&] {
    const Set earlier(all);
    ASSERT_OK(tare_start(earlier));
    serve_loop(4, 20 * kMillion);
    EXPECT_THAT(earlier.stop(), testing::Each(testing::Ge(20 * kMillion)));
  });
  collector.finish();
  EXPECT_THAT(collector.counted[1], testing::ElementsAre(LoopOf(1000, 5000)));
  for (const uint64_t id : {2, 3, 4})
    EXPECT_THAT(collector.counted[id], testing::ElementsAre(TARE_MISSING)) << id;
  EXPECT_THAT(collector.notes, testing::HasSubstr("its own sets come first"));
}

TEST_F(MarkCounts, ChargeAboutWhatTheyCost) {
  NEEDS_EXACT_COUNTS();
  for (const int naps : {0, 300}) {
    const auto cost_of_work = [&] {
      int64_t cost = 0;
      in_thread([&] {
        serve_requests(0, naps ? 0 : 10'000);
        for (int i = 0; i < naps; i++) {
          nap();
          serve_requests(0, 1);
        }
        cost = thread_cpu_ns();
      });
      return cost;
    };
    int64_t plain = 0;
    {
      const Collector marks(Collector::kAttach);
      cost_of_work();
      plain = cost_of_work();
    }
    Collector collector("instructions,cycles");
    const int64_t added = cost_of_work() - plain;
    collector.finish();
    const double ratio =
        static_cast<double>(collector.counts.extras_ns) / static_cast<double>(added);
    printf("counting with %d naps: charged %.2f times its cost (emulated)\n", naps, ratio);
    EXPECT_THAT(ratio, testing::AllOf(testing::Ge(0.5), testing::Le(2.0)));
  }
}

}  // namespace
}  // namespace support
