// The instructions that request marks cost the recorder, new threads and new processes.
#include "hardware_test.h"
#include "native/collecting.h"

namespace support {
namespace {

class MarkCost : public EmulatorTest {
 protected:
  static int64_t cost_of(const Job &job) {
    const OutsideCounter outside = OutsideCounter::instructions(OutsideCounter::kUserAndKernel);
    const int64_t before = outside.count();
    job();
    return outside.count() - before;
  }

  static int64_t cost_of_drain(const Collector &collector) {
    return cost_of([&] { lone_collector_drain(collector.get(), false, ignore_record, nullptr); });
  }

  static int64_t shown(const char *name, int64_t instructions) {
    printf("%s: %lld instructions (emulated)\n", name, static_cast<long long>(instructions));
    return instructions;
  }

  // The median leaves out page faults and interrupts.
  static int64_t usual(const std::function<int64_t()> &measure) {
    std::array<int64_t, 101> costs{};
    for (int64_t &cost : costs) cost = measure();
    std::sort(costs.begin(), costs.end());
    return costs[costs.size() / 2];
  }
};

TEST_F(MarkCost, OfTheRecorderForAMark) {
  constexpr int64_t kRequests = 20'000;
  const Collector collector(Collector::kAttach);
  serve_requests(0, kRequests);
  EXPECT_LE(shown("collecting a mark", cost_of_drain(collector) / (2 * kRequests)), 56);
}

// The emulator takes a nanosecond for an instruction. Nothing is left to do when the thread ends.
TEST_F(MarkCost, OfAThreadForARequest) {
  constexpr int64_t kThreads = 1000;
  const Collector collector(Collector::kAttach);
  const auto cost_of_thread = [](uint64_t requests) {
    return usual([&] {
      int64_t cost = 0;
      in_thread([&] {
        const uint64_t before = record_clock_ns();
        serve_requests(0, requests);
        cost = static_cast<int64_t>(record_clock_ns() - before);
      });
      return cost;
    });
  };
  EXPECT_LE(shown("a new thread's request", cost_of_thread(1) - cost_of_thread(0)), 400);
  cost_of_drain(collector);
  for (int i = 0; i < kThreads; i++) in_thread([] { serve_requests(0, 1); });
  EXPECT_LE(shown("collecting it", cost_of_drain(collector) / kThreads), 300);
}

TEST_F(MarkCost, OfAReadingOfUsage) {
  const Collector collector(Collector::kAttach, 1);
  const int64_t idle = usual([] { return cost_of([] {}); });
  const int64_t both = usual([] { return cost_of([] { serve_requests(0, 1); }); }) - idle;
  EXPECT_LE(shown("a mark with a reading", both / 2), 3500);
}

TEST_F(MarkCost, OfAProcessForARequest) {
  const Collector collector(Collector::kLaunch);
  const std::string recorder = std::to_string(getpid());
  const auto cost_of_process = [&](uint64_t requests) {
    return usual([&] {
      const uint64_t before = record_clock_ns();
      status_of_child([&] {
        setenv(TARE_RECORDER_VARIABLE, recorder.c_str(), 1);
        serve_requests(0, requests);
      });
      lone_collector_drain(collector.get(), false, ignore_record, nullptr);
      return static_cast<int64_t>(record_clock_ns() - before);
    });
  };
  EXPECT_LE(shown("a new process's request", cost_of_process(1) - cost_of_process(0)), 180'000);
}

}  // namespace
}  // namespace support
