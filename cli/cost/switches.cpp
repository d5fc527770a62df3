#include "cost/switches.h"

#include <sched.h>
#include <semaphore.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

namespace tare::cli::cost {
namespace {

constexpr size_t most_round_trips = 100'000;

// Two threads on one CPU hand a turn back and forth. Only this one has counters.
class SwitchBenchmark : public Benchmark {
 public:
  SwitchBenchmark(const Names &events, std::string_view state) {
    // A woken thread that may preempt does so only at times, and the round trip is then shorter.
    const sched_param priority{};
    if (sched_setscheduler(0, SCHED_BATCH, &priority) < 0) throw os_error("cannot use SCHED_BATCH");
    if (!events.empty()) count(events, state);
    sem_init(&partners_turn_, 0, 0);
    sem_init(&our_turn_, 0, 0);
    partner_ = std::thread([this] {
      while (await(partners_turn_), !finished_) sem_post(&our_turn_);
    });
  }

  ~SwitchBenchmark() override {
    finished_ = true;
    sem_post(&partners_turn_);
    partner_.join();
  }

  Numbers measure(Order order) override {
    Numbers timings(order.count, 0);
    for (uint64_t &timing : timings) {
      const uint64_t before = ticks();
      for (size_t left = order.batch; left > 0; left--) {
        sem_post(&partners_turn_);
        await(our_turn_);
      }
      timing = ticks() - before;
    }
    return timings;
  }

 private:
  static void await(sem_t &turn) {
    while (sem_wait(&turn) < 0) continue;
  }

  // A set on the syscall path is disabled when it stops. One on the user path is parked.
  void count(const Names &events, std::string_view state) {
    TareLibrary &library = library_.emplace(
        Subject{state == "disabled" ? Path::syscall : Path::user, false, events, ""});
    if (state == "parked") library.require_parking();
    library.open();
    check(library.start());
    std::array<int64_t, most_events> values{};
    if (state != "running") check(library.stop(values.data()));
    // A large set parks only once it is restarted quickly.
    for (int restart = 0; restart < 5 && state == "parked"; restart++) {
      check(library.start());
      check(library.stop(values.data()));
    }
  }

  std::optional<TareLibrary> library_;
  sem_t partners_turn_{}, our_turn_{};
  std::atomic<bool> finished_ = false;
  std::thread partner_;
};

}  // namespace

std::vector<SwitchCost> time_switches(const Setup &setup) {
  std::vector<SwitchCost> costs = {{0, "none", {}, {}, {}}};
  for (const char *state : {"running", "parked", "disabled"}) {
    for (size_t size = 1; size <= most_events; size++) costs.push_back({size, state, {}, {}, {}});
  }
  std::deque<TimingSeries> series;
  for (const SwitchCost &cost : costs) {
    series.emplace_back(
        setup.timer,
        [&] {
          return std::make_unique<SwitchBenchmark>(setup.events.first(cost.counters), cost.state);
        },
        Effort{std::min(setup.request.iterations, most_round_trips), setup.most_ns_a_row()});
  }
  TimingSeries::take_turns(series, "context switches");

  const Timings &bare = costs[0].timings;
  for (size_t i = 0; i < costs.size(); i++) {
    SwitchCost &cost = costs[i];
    cost.timings = series[i].summary();
    if (i == 0 || !cost.timings || !bare) continue;
    cost.added_ns = cost.timings.ns.median - bare.ns.median;
    cost.added_percent = 100 * *cost.added_ns / bare.ns.median;
  }
  return costs;
}

}  // namespace tare::cli::cost
