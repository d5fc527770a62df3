// One hardware event: its count, its counter and its user page.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/clock.h"
#include "model/machine.h"
#include "model/ring.h"

namespace sim {

// A PMU and its registers. A register keeps its value when its event leaves, so that a stale
// selector reads something believable.
struct Core {
  Pmu pmu;
  std::array<uint64_t, kMaxCounters> registers{};
};

constexpr int kNoCounter = -1;
constexpr uint32_t kFixedSelector = 1U << 30;

struct Event {
  enum class State : uint8_t { kOff, kOn, kError };

  perf_event_attr attr{};
  Code code;
  Core *core = nullptr;
  const Clock *clock = nullptr;
  Event *leader = this;
  int fd = -1;  // -1 once closed, while a mapping keeps the event alive
  int cpu = -1;

  State state = State::kOff;
  bool is_throttled = false;  // of a leader, for its group
  int counter = kNoCounter;
  int last_counter = kNoCounter;
  uint64_t count = 0;          // up to the last collect()
  uint64_t last_register = 0;  // negative after a reload, zero-extended after collect()
  int64_t period_left = 0;
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;

  perf_event_mmap_page *page = nullptr;  // the kernel's view of `mapping`
  void *mapping = nullptr;
  size_t mapping_size = 0;

  bool is_enabled() const { return state == State::kOn && leader->state == State::kOn; }
  bool is_counting() const { return counter != kNoCounter; }
  Counters allowed_counters() const { return core->pmu.counters_for(code); }

  void put_on(int new_counter);
  void take_off();
  // Counts occurrences, taking each overflow interrupt on the way.
  void occur(uint64_t times);
  // Folds the register into `count`. The page is left as it is.
  void collect();
  // Loads the register with minus what is left of the period, and publishes.
  void reload();
  void publish() const;
  // Does nothing without a ring.
  void write_record(uint32_t type, std::vector<uint64_t> body) const;
};

}  // namespace sim
