// The instructions that each call retires, user and kernel. In the emulator each takes a
// nanosecond, and the clock needs no counter that the set may want.
#include <tare/region.h>

#include <chrono>

#include "call_loops.h"
#include "hardware_test.h"
#include "papi_loops.h"
#include "support/papi_sets.h"

namespace support {
namespace {

struct Ceiling {
  int64_t on_arm64, on_x86;
};

int64_t nanoseconds_of(const Job &job) {
  const auto start = std::chrono::steady_clock::now();
  job();
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

class Cost : public EmulatorTest {
 protected:
  static constexpr int kCalls = 200;

  // Prints the figure too. It includes the call and the check of its result.
  static void expect_at_most(Ceiling ceiling, const std::string &name, int64_t instructions) {
    printf("%s: %lld instructions (emulated)\n", name.c_str(),
           static_cast<long long>(instructions));
    EXPECT_THAT(instructions, Between(20, emulates({"arm64"}) ? ceiling.on_arm64 : ceiling.on_x86))
        << name;
  }

  // The cheapest batch is one without a timer interrupt.
  template <typename Loop, typename Handle, typename Value>
  static int64_t each_call(Loop *loop, Loop *nothing, Handle set, Value *values) {
    const auto cheapest = [&](Loop *batch) {
      int64_t least = INT64_MAX;
      for (int tries = 0; tries < 15; tries++) {
        int result = 0;
        least = std::min(least, nanoseconds_of([&] { result = batch(set, values, kCalls); }));
        EXPECT_OK(result);
      }
      return least;
    };
    return (cheapest(loop) - cheapest(nothing) + kCalls / 2) / kCalls;
  }

  static int64_t cost_of(call_loop *loop, const std::string &events) {
    const Set set(events, TARE_ALLOW_MISSING);
    if (loop != loop_of_starts_and_stops) {
      EXPECT_OK(tare_start(set));
    }
    spin(50 * kMillion);  // every group has had a turn, and the clock's rate has settled
    Values values(tare_event_count(set));
    return each_call(loop, loop_of_nothing, static_cast<tare_set *>(set), values.data());
  }

  static void expect_read(Ceiling ceiling, const std::string &events) {
    expect_at_most(ceiling, "tare_read of " + events, cost_of(loop_of_reads, events));
  }

  static void expect_start_and_stop(Ceiling ceiling, const std::string &events) {
    expect_at_most(ceiling, "tare_start + tare_stop of " + events,
                   cost_of(loop_of_starts_and_stops, events));
  }

  OnOneCpu place_;
};

const std::string kTwo = "cycles,instructions", kSum = "s = cycles + instructions";
const std::string kEight = "cycles," + copies("instructions", 7);

// These are the same on a hybrid CPU.
TEST_F(Cost, OfThePlainCalls) {
  expect_read({31, 44}, kTwo);
  expect_at_most({47, 57}, "tare_read, exported", cost_of(loop_of_exported_reads, kTwo));
  expect_at_most({44, 60}, "tare_reset", cost_of(loop_of_resets, kTwo));
  expect_at_most({58, 80}, "tare_accumulate", cost_of(loop_of_accumulates, kTwo));
  expect_start_and_stop({107, 147}, kTwo);
}

TEST_F(Cost, OfReadsInEveryForm) {
  expect_read({55, 70}, kSum);
  expect_read({50, 75}, kTwo + ",no-such-event");
  expect_read({100, 130}, "d = 2 * cycles - instructions,instructions");
  expect_read({125, 170}, kTwo + ",ipc");
  expect_read({115, 140}, kTwo + ",duration_time");
  expect_read({600, 650}, kEight);
}

TEST_F(Cost, OfTheOtherCallsInEveryForm) {
  expect_start_and_stop({190, 235}, kSum);
  expect_start_and_stop({240, 300}, kTwo + ",ipc");
  expect_start_and_stop({270, 350}, kTwo + ",duration_time");
  expect_start_and_stop({700, 900}, kEight);
  expect_at_most({130, 160}, "tare_reset of a sum", cost_of(loop_of_resets, kSum));
  expect_at_most({220, 280}, "tare_accumulate of a sum", cost_of(loop_of_accumulates, kSum));
  expect_at_most({300, 400}, "tare_reset among turns", cost_of(loop_of_resets, kEight));
}

class PapiCost : public Cost {
 protected:
  static int64_t cost_of(papi_loop *loop, int set) {
    std::array<long long, 2> values{};
    return each_call(loop, papi_loop_of_nothing, set, values.data());
  }

  static void expect_calls(const char *first, Ceiling read, Ceiling start_and_stop,
                           Ceiling region) {
    in_child([&] {
      const PapiLibrary library;
      const int set = papi_set({first, "PAPI_TOT_INS"});
      const std::string of = std::string(" of ") + first + " and PAPI_TOT_INS";
      expect_at_most(start_and_stop, "PAPI_start + PAPI_stop" + of,
                     cost_of(papi_loop_of_starts_and_stops, set));
      ASSERT_OK(PAPI_start(set));
      expect_at_most(read, "PAPI_read" + of, cost_of(papi_loop_of_reads, set));
      ASSERT_OK(PAPI_stop(set, nullptr));
      setenv("PAPI_EVENTS", (std::string(first) + ",PAPI_TOT_INS").c_str(), 1);
      setenv("PAPI_OUTPUT_DIRECTORY", testing::TempDir().c_str(), 1);
      expect_at_most(region, "PAPI_hl_region_begin + _end" + of,
                     cost_of(papi_loop_of_regions, set));
      fflush(stdout);
    });
  }
};

TEST_F(PapiCost, OfPlainPresets) {
  expect_calls("PAPI_TOT_CYC", {52, 63}, {153, 188}, {240, 274});
}

TEST_F(PapiCost, OfAPresetThatIsASum) {
  if (!emulates({"skylake", "icelake", "zen2", "zen4"}))
    GTEST_SKIP() << "PAPI_L1_TCM is not a sum of two events here";
  if (emulates_kvm()) GTEST_SKIP() << "a guest does not offer PAPI_L1_TCM, which stays at zero";
  expect_calls("PAPI_L1_TCM", {0, 120}, {0, 320}, {0, 420});
}

class RegionCost : public Cost {
 protected:
  static void in_process_with(const char *events, const Job &body) {
    in_child([&] {
      setenv("TARE_EVENTS", events, 1);
      setenv("TARE_OUTPUT", testing::TempDir().c_str(), 1);
      body();
      fflush(stdout);
    });
  }

  static void mark() {
    tare_region_begin("r");
    tare_region_end("r");
  }
};

TEST_F(RegionCost, OfANewThreadsFirst) {
  in_process_with(kTwo.c_str(), [] {
    mark();
    int64_t least = INT64_MAX;
    for (int thread = 0; thread < 3; thread++)
      in_thread([&] { least = std::min(least, nanoseconds_of(mark)); });
    // A hybrid CPU has twice the events to open.
    expect_at_most({170'000, is_hybrid() ? 350'000 : 150'000}, "a new thread's first region",
                   least);
  });
}

TEST_F(RegionCost, OfKeepingOnlyTimeIsThatOfTaskClock) {
  for (const char *events : {"task-clock", "no-such-event"}) {
    in_process_with(events, [events] {
      close(STDERR_FILENO);
      mark();
      spin(200 * kMillion);
      const auto loop = [](int, long long *, int calls) {
        while (calls-- > 0) mark();
        return 0;
      };
      expect_at_most({280, 310}, std::string("a region of ") + events,
                     each_call(+loop, papi_loop_of_nothing, 0, static_cast<long long *>(nullptr)));
    });
  }
}

}  // namespace
}  // namespace support
