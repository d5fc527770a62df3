// The x86-64 instructions in each hot call, counted by stepping from its first one to its return.
#include <tare/region.h>

#include <filesystem>
#include <memory>

#include "../support/child.h"
#include "calls.h"
#include "fixture.h"

extern "C" bool ticks_are_cycles;  // the library's

namespace sim {
namespace {

// For Debian's GCC 12 these are the counts themselves. Other compilers choose other instructions.
struct Ceiling {
  size_t fixed, each_event;
};
constexpr Ceiling kInlineRead{15, 18}, kExportedRead{15, 18}, kStart{26, 16}, kStop{37, 20},
    kReset{22, 16}, kAccumulate{30, 22}, kRegionByLiteral{146, 54}, kRegionByHandle{145, 54};
#if defined(__clang__) || defined(__CET__) || __GNUC__ != 12
constexpr size_t kAllowancePercent = 25;
#else
constexpr size_t kAllowancePercent = 0;
#endif

// A set's first stops find out whether it may park.
void restart_until_parked(const Kernel &kernel, Set &set) {
  size_t calls = 0;
  for (int tries = 0; tries < 100 && calls != kernel.calls.total(); tries++) {
    set.start();
    calls = kernel.calls.total();
    set.stop();
  }
}

class Ceilings : public SteppingTest, public testing::WithParamInterface<size_t> {
 protected:
  static std::string events() {
    const std::string names[] = {"cycles", ",instructions", ",r10", ",r11"};
    std::string list;
    for (size_t i = 0; i < GetParam(); i++) list += names[i];
    return list;
  }

  void expect_within(Ceiling ceiling, const char *name, Call call, tare_set *set) {
    size_t instructions = 0;
    const auto count = [&](Boundary at) {
      instructions = at.number;
      return true;
    };
    EXPECT_EQ(step_through(call, set, values_.data(), count), 0) << name;
    printf("%s, %zu events: %zu instructions (simulated)\n", name, GetParam(), instructions);
    EXPECT_GT(instructions, 5 * GetParam()) << name;
    EXPECT_LE(instructions,
              (ceiling.fixed + ceiling.each_event * GetParam()) * (100 + kAllowancePercent) / 100)
        << name;
  }

  Values values_ = Values(GetParam());
};

TEST_P(Ceilings, HoldForTheCallsOnASet) {
  CheckedKernel kernel;
  Set set(events(), TARE_REQUIRE_FAST);
  restart_until_parked(kernel, set);
  set.start();
  expect_within(kInlineRead, "inline read", call_inline_read, set.get());
  expect_within(kExportedRead, "exported read", tare_read, set.get());
  expect_within(kReset, "reset", call_reset, set.get());
  expect_within(kAccumulate, "accumulate", tare_accumulate, set.get());
  expect_within(kStop, "stop", tare_stop, set.get());
  expect_within(kStart, "start", call_start, set.get());
}

// A process has one set of events for its regions, hence the child.
TEST_P(Ceilings, HoldForARegion) {
  std::string folder = testing::TempDir() + "tare-ceilings-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  support::in_child([&] {
    const Kernel kernel({});
    const std::string list = events();
    const tare_region_options options = {sizeof options, list.c_str(), folder.c_str(), 0};
    ASSERT_EQ(tare_region_configure(&options), 0);
    auto *handle = reinterpret_cast<tare_set *>(const_cast<tare_region *>(tare_region_handle("h")));
    for (int first_calls = 0; first_calls < 2; first_calls++) {
      ASSERT_EQ(call_region_by_literal(nullptr, nullptr), 0);
      ASSERT_EQ(call_region_by_handle(handle, nullptr), 0);
    }
    expect_within(kRegionByLiteral, "region by literal", call_region_by_literal, nullptr);
    expect_within(kRegionByHandle, "region by handle", call_region_by_handle, handle);
    fflush(stdout);
  });
  std::filesystem::remove_all(folder);
}

// The inline forms leave such a machine to the others, which must not enter the kernel either.
TEST_P(Ceilings, DoNotApplyWithoutATrustedTscButCountsStayRight) {
  CheckedKernel kernel;
  Set(events()).start();  // the library chooses its clock once
  ticks_are_cycles = false;
  const std::shared_ptr<void> restore(nullptr, [](void *) { ticks_are_cycles = true; });
  std::vector<Code> codes = {kCycles, kInstructions, raw(0x10), raw(0x11)};
  codes.resize(GetParam());
  Set set(events(), TARE_REQUIRE_FAST);
  restart_until_parked(kernel, set);
  const uint64_t refreshes = set.statistics().refreshes;
  set.start();
  kernel.work(5);
  set.reset();
  kernel.work(20);
  set.accumulate(values_);
  kernel.work(300);
  EXPECT_EQ(set.read(), counts(codes, 300));
  EXPECT_EQ(set.stop(), counts(codes, 300));
  EXPECT_EQ(values_, counts(codes, 20));
  EXPECT_EQ(set.statistics().refreshes, refreshes);
}

INSTANTIATE_TEST_SUITE_P(ForOneToFourEvents, Ceilings, testing::Range<size_t>(1, 5));

}  // namespace
}  // namespace sim
