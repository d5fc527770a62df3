// Tared counters for each iteration of a Google Benchmark, 1.7 or later.
//
//   static void BM_sort(benchmark::State &state) {
//     for (auto _ : tare::Counted(state)) {
//       tare::PauseTiming(state);
//       shuffle();
//       tare::ResumeTiming(state);
//       sort();
//     }
//   }
//
// Nothing here throws. Causes go to standard error, once each.
#ifndef TARE_BENCHMARK_HPP
#define TARE_BENCHMARK_HPP

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <cstring>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "events.h"
#include "tare.hpp"

namespace tare {
namespace internal {

// Google Benchmark tells nobody of a pause, so only its private timer shows that there was one.
// Naming a private member is allowed in an explicit instantiation.
inline const void *timer_of(const benchmark::State &state);

template <typename Member, Member member, typename OnePerFile>
struct TimerAccess {
  friend const void *timer_of(const benchmark::State &state) { return state.*member; }
};

namespace {
struct ThisFile;
}
template struct TimerAccess<decltype(&benchmark::State::timer_), &benchmark::State::timer_,
                            ThisFile>;

// The timer has two flags, and then the time at which it last began to run.
inline uint64_t last_start_of(const benchmark::State &state) {
  uint64_t bits;
  std::memcpy(&bits, static_cast<const char *>(timer_of(state)) + alignof(double), sizeof bits);
  return bits;
}

}  // namespace internal

// Takes the place of `state` in a benchmark's loop, and counts what that thread does in the loop.
// Counts are given for each iteration, and ratios as the mean of the threads'. An event that cannot
// be opened is left out. One that was not counted in some run is NaN there, so that no sum over
// threads or mean of repetitions goes on without it.
class Counted {
 public:
  // Without `events`, TARE_EVENTS chooses them, or else they are cycles, instructions,
  // branch-misses and page-faults. `flags` are further bits of tare_flag.
  explicit Counted(benchmark::State &state, const std::string &events = "", uint64_t flags = 0)
      : state_(state) {
    tare_options options = {};
    options.size = sizeof options;
    options.flags = flags | TARE_NET | TARE_ALLOW_MISSING;
    // The first start is slow, so it comes before the timer's.
    if (tare_open(&set_, events.empty() ? default_events() : events.c_str(), &options) < 0 ||
        tare_start(set_) < 0) {
      give_up();
    } else {
      details_.resize(static_cast<size_t>(tare_event_count(set_)));
    }
    current() = this;
  }

  Counted(const Counted &) = delete;
  Counted &operator=(const Counted &) = delete;
  ~Counted() {
    current() = nullptr;
    tare_close(set_);
  }

  // Like Google Benchmark's own, it costs an iteration a decrement and a branch.
  class Iterator {
   public:
    struct __attribute__((unused)) Value {};
    __attribute__((always_inline)) Value operator*() const { return Value(); }
    __attribute__((always_inline)) Iterator &operator++() {
      --left_;
      return *this;
    }
    __attribute__((always_inline)) bool operator!=(const Iterator &) const {
      if (__builtin_expect(left_ != 0, 1)) return true;
      loop_->finish();
      return false;
    }

   private:
    friend class Counted;
    Iterator(Counted *loop, benchmark::IterationCount left) : loop_(loop), left_(left) {}
    Counted *loop_;
    benchmark::IterationCount left_;
  };

  __attribute__((always_inline)) Iterator begin() {
    const benchmark::IterationCount iterations = state_.max_iterations;
    has_begun_ = state_.KeepRunningBatch(iterations);  // false if the benchmark was skipped
    if (!has_begun_) return Iterator(this, 0);
    last_start_ = internal::last_start_of(state_);
    if (set_) tare_reset(set_);
    return Iterator(this, iterations);
  }
  __attribute__((always_inline)) Iterator end() { return Iterator(this, 0); }

 private:
  friend void PauseTiming(benchmark::State &state);
  friend void ResumeTiming(benchmark::State &state);

  static Counted *&current() {
    static thread_local Counted *loop = nullptr;
    return loop;
  }

  static const char *default_events() {
    const char *chosen = std::getenv("TARE_EVENTS");
    return chosen && *chosen ? chosen : "cycles,instructions,branch-misses,page-faults";
  }

  void give_up() {
    internal::warn_once(std::string("the benchmark has no counters: ") + tare_last_error());
    tare_close(set_);
    set_ = nullptr;
  }

  void look_for_pause() { missed_pause_ |= internal::last_start_of(state_) != last_start_; }

  __attribute__((always_inline)) void finish() {
    if (!has_begun_) return;
    report(set_ ? tare_details(set_, details_.data(), sizeof(tare_detail)) : 0);
  }

  __attribute__((noinline)) void report(int result) {
    look_for_pause();
    state_.KeepRunningBatch(1);  // which ends the run
    if (result < 0) give_up();
    if (!set_) return;
    for (const tare_detail &detail : details_) {
      if (detail.error == 0) add_counter(detail);
    }
    explain();
  }

  // A formula goes by its label. The = in cpu/event=0x3c/ ends none.
  static std::string label_of(const std::string &name) {
    const size_t end = name.find_first_of("=/");
    if (end == std::string::npos || end == 0 || name[end] == '/') return name;
    return name.substr(0, name.find_last_not_of(' ', end - 1) + 1);
  }

  static bool adds_up(const char *name) {
    tare_query query = {};
    query.size = sizeof query;
    query.flags = TARE_QUERY_NO_PROBES;
    tare_catalog *catalog = nullptr;
    tare_catalog_describe(&catalog, name, &query);
    const tare_entry *entry = catalog ? tare_catalog_entry(catalog, 0) : nullptr;
    const bool is_additive = !entry || entry->is_additive;
    tare_catalog_close(catalog);
    return is_additive;
  }

  void add_counter(const tare_detail &detail) {
    state_.counters[label_of(detail.name)] =
        benchmark::Counter(missed_pause_ ? std::numeric_limits<double>::quiet_NaN() : detail.real,
                           adds_up(detail.name) ? benchmark::Counter::kAvgIterations
                                                : benchmark::Counter::kAvgThreads);
  }

  // Events with one cause share a line.
  void explain() const {
    if (missed_pause_) {
      internal::warn_once(
          "a benchmark's counters are NaN, as they ran on while it was paused. In place of "
          "state.PauseTiming() and state.ResumeTiming(), call tare::PauseTiming(state) and "
          "tare::ResumeTiming(state).");
    }
    std::map<std::string, std::string> names_by_fate;
    for (const tare_detail &detail : details_) {
      if (detail.status == TARE_EXACT) continue;
      const char *fate = detail.error != 0                 ? "left out"
                         : detail.status == TARE_ESTIMATED ? "estimated"
                                                           : "NaN in some runs";
      std::string &names = names_by_fate[std::string(fate) + ": " + detail.cause];
      names += (names.empty() ? "\"" : ", \"") + label_of(detail.name) + "\"";
    }
    for (const auto &fate : names_by_fate)
      internal::warn_once(fate.second + " " + fate.first + ".");
  }

  benchmark::State &state_;
  tare_set *set_ = nullptr;
  std::vector<tare_detail> details_;
  uint64_t last_start_ = 0;
  bool has_begun_ = false, missed_pause_ = false;
};

// These pause and resume both the timer and the counters. Outside a counted loop they are State's.
__attribute__((always_inline)) inline void PauseTiming(benchmark::State &state) {
  Counted *loop = Counted::current();
  if (loop && loop->set_) {
    tare_stop(loop->set_, nullptr);
    loop->look_for_pause();
  }
  state.PauseTiming();
}

__attribute__((always_inline)) inline void ResumeTiming(benchmark::State &state) {
  state.ResumeTiming();
  Counted *loop = Counted::current();
  if (!loop || !loop->set_) return;
  loop->last_start_ = internal::last_start_of(state);
  // The set runs already if the pause was State's own.
  if (tare_resume(loop->set_) < 0) loop->missed_pause_ = true;
}

}  // namespace tare

#endif
