// The description of a simulated x86 machine: its core PMUs and its settings.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sim {

// An event as perf_event_attr's type and config, less the part that chooses a PMU.
using Code = std::pair<uint32_t, uint64_t>;

constexpr Code kCycles{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES};
constexpr Code kInstructions{PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS};
constexpr Code kRefCycles{PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES};

constexpr Code raw(uint64_t config) {
  return {PERF_TYPE_RAW, config};
}

constexpr Code kLoadLatency = raw(0x1cd);

// How often an event occurs in a unit of work. Rates differ so that swapped values show.
constexpr int64_t rate(Code code) {
  return 1 + static_cast<int64_t>(code.second & 0xff);
}

// A set of counters. General ones are numbered from 0, and fixed ones from kFirstFixed.
using Counters = uint64_t;
constexpr int kFirstFixed = 32;
constexpr int kMaxCounters = 64;
constexpr Counters kAnyGeneral = 0xffffffff;
constexpr Counters kAllCounters = ~Counters{0};

constexpr Counters general(int number) {
  return Counters{1} << number;
}

constexpr Counters fixed(int number) {
  return Counters{1} << (kFirstFixed + number);
}

struct Pmu {
  std::string name = "cpu";
  uint32_t type = PERF_TYPE_RAW;
  std::string cpus;          // sysfs has this list only on a hybrid machine
  bool system_wide = false;  // an uncore PMU: `cpus` is its mask, and it is never short of counters
  int general_counters = 4;
  int fixed_counters = 3;
  int width = 48;
  bool has_pebs = true;
  // The events that the kernel's tables mark as impossible, which gives EINVAL and not ENOENT.
  std::set<Code> impossible = {};
  // Where an event may go, if not on any general counter. With no counter it does not exist.
  std::map<Code, Counters> constraints = {{kInstructions, kAnyGeneral | fixed(0)},
                                          {kCycles, kAnyGeneral | fixed(1)},
                                          {kRefCycles, fixed(2)}};

  Counters counters() const;
  Counters counters_for(Code code) const;
  uint64_t mask() const { return ~uint64_t{0} >> (64 - width); }
};

// The text of each file, by path.
using Files = std::map<std::string, std::string>;

struct Machine {
  std::vector<Pmu> pmus = {Pmu{}};  // the thread starts on a core of the first
  bool user_time = true;
  int paranoid = 2;  // from 3 nothing opens, as on Debian
  Files extra_files;

  // What /sys and /proc/sys hold: the above as Linux shows it, overlaid with extra_files.
  Files files() const;
};

}  // namespace sim
