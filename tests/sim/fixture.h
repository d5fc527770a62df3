// What tests on the simulated PMU share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <tare/tare.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/cpu.h"
#include "model/kernel.h"

namespace sim {

using Values = std::vector<int64_t>;

// So long that the real time which a test takes is lost in rounding beside it.
constexpr uint64_t kAge = 10'000'000'000'000'000;

// What each event counts in so much work.
inline Values counts(const std::vector<Code> &events, int64_t units) {
  Values values;
  for (const Code &event : events) values.push_back(rate(event) * units);
  return values;
}

inline Machine machine_of_width(int width) {
  Machine machine;
  machine.pmus[0].width = width;
  return machine;
}

inline void add_device_file(Machine &machine, const std::string &path, const std::string &text) {
  machine.extra_files["/sys/bus/event_source/devices/" + path] = text + "\n";
}

inline Pmu uncore(const std::string &name, uint32_t type, const std::string &cpus) {
  Pmu pmu;
  pmu.name = name;
  pmu.type = type;
  pmu.cpus = cpus;
  pmu.system_wide = true;
  return pmu;
}

// A kernel that fails the test if it was misused, or if anything is left open in it.
class CheckedKernel : public Kernel {
 public:
  explicit CheckedKernel(const Machine &machine = {}) : Kernel(machine) {}
  ~CheckedKernel() {
    EXPECT_STREQ(fault(), "");
    EXPECT_EQ(descriptors.size(), 0U) << "descriptors were left open";
    EXPECT_EQ(mappings.size(), 0U) << "pages were left mapped";
  }
};

inline void take_turns(Kernel &kernel, int turns, int64_t units) {
  for (int turn = 0; turn < turns; turn++) {
    kernel.work(units);
    kernel.elapse(kAge / 100);
    kernel.rotate();
  }
}

inline int open_with_flags(tare_set **set, const std::string &events, uint64_t flags) {
  tare_options options = {};
  options.size = sizeof options;
  options.flags = flags;
  return tare_open(set, events.c_str(), &options);
}

// An open set. A call that fails throws tare's message, which ends the test.
class Set {
 public:
  explicit Set(const std::string &events, uint64_t flags = 0) {
    check(open_with_flags(&set_, events, flags));
  }
  ~Set() { EXPECT_EQ(tare_close(set_), 0); }
  Set(const Set &) = delete;
  Set &operator=(const Set &) = delete;

  tare_set *get() const { return set_; }
  // The last call's result: 0, or bits of tare_result.
  int result() const { return result_; }

  void start() { check(tare_start(set_)); }
  void reset() { check(tare_reset(set_)); }
  void accumulate(Values &totals) { check(tare_accumulate(set_, totals.data())); }

  Values read() {
    Values values(tare_event_count(set_));
    check(tare_read(set_, values.data()));
    return values;
  }

  Values stop() {
    Values values(tare_event_count(set_));
    check(tare_stop(set_, values.data()));
    return values;
  }

  std::vector<tare_detail> details() {
    std::vector<tare_detail> details(tare_event_count(set_));
    check(tare_details(set_, details.data(), sizeof(tare_detail)));
    return details;
  }

  tare_statistics statistics() const {
    tare_statistics statistics = {};
    statistics.size = sizeof statistics;
    EXPECT_EQ(tare_get_statistics(set_, &statistics), 0);
    return statistics;
  }

 private:
  void check(int result) {
    if (result < 0) throw std::runtime_error(tare_last_error());
    result_ = result;
  }

  tare_set *set_ = nullptr;
  int result_ = 0;
};

class Test : public testing::Test {
 protected:
  void SetUp() override {
    if (!rdpmc_faults())
      GTEST_SKIP() << "this host lets every program use rdpmc (/sys/devices/cpu/rdpmc is 2), so "
                      "the simulated PMU cannot answer it";
  }
};

// For tests that use step_through() or Sweep.
class SteppingTest : public Test {
 protected:
  void SetUp() override {
#ifdef TARE_SANITIZED
    GTEST_SKIP() << "a sanitizer's instructions are not the shipped ones, and cannot be stepped";
#else
    Test::SetUp();
#endif
  }
};

}  // namespace sim
