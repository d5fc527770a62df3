// What the kernel is asked to count for each generic name. No PMU is needed to check that.
#include "software_test.h"

extern "C" {
#include "events/event.h"
#include "events/lists/list.h"
}

namespace support {
namespace {

perf_event_attr encode(const char *name, bool with_kernel = false) {
  event_list list{};
  perf_event_attr attr{};
  attr.type = PERF_TYPE_MAX;
  if (event_list_parse(&list, name, with_kernel) == 0 && list.events[0].encoding_count > 0)
    attr = list.events[0].encodings[0].attr;
  event_list_free(&list);
  return attr;
}

void expect_encoding(const char *name, uint32_t type, uint64_t config) {
  const perf_event_attr attr = encode(name);
  EXPECT_EQ(attr.type, type) << name;
  // On a CPU with two types of core, the upper half of a generic code picks the PMU.
  EXPECT_EQ(type == PERF_TYPE_RAW ? attr.config : attr.config & UINT32_MAX, config) << name;
}

TEST(Encodings, OfHardwareNames) {
  uint64_t config = 0;  // the list is in the kernel's order
  for (const char *name :
       {"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
        "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"})
    expect_encoding(name, PERF_TYPE_HARDWARE, config++);
  expect_encoding("CPU-Cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
  expect_encoding("branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
}

TEST(Encodings, OfSoftwareNames) {
  uint64_t config = 0;
  for (const char *name :
       {"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults"})
    expect_encoding(name, PERF_TYPE_SOFTWARE, config++);
  expect_encoding("faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
  expect_encoding("cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
  expect_encoding("migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS);
}

// From the top, a byte each: access or miss; load, store or prefetch; which cache.
TEST(Encodings, OfCacheNames) {
  expect_encoding("L1-dcache-loads", PERF_TYPE_HW_CACHE, 0x000000);
  expect_encoding("l1-dcache-store-misses", PERF_TYPE_HW_CACHE, 0x010100);
  expect_encoding("L1-dcache-prefetches", PERF_TYPE_HW_CACHE, 0x000200);
  expect_encoding("L1-icache-load-misses", PERF_TYPE_HW_CACHE, 0x010001);
  expect_encoding("LLC-prefetch-misses", PERF_TYPE_HW_CACHE, 0x010202);
  expect_encoding("dTLB-stores", PERF_TYPE_HW_CACHE, 0x000103);
  expect_encoding("iTLB-load-misses", PERF_TYPE_HW_CACHE, 0x010004);
  expect_encoding("branch-load-misses", PERF_TYPE_HW_CACHE, 0x010005);
  expect_encoding("node-loads", PERF_TYPE_HW_CACHE, 0x000006);
}

TEST(Encodings, OfRawCodes) {
  expect_encoding("r8", PERF_TYPE_RAW, 8);
  expect_encoding("R01C2:u", PERF_TYPE_RAW, 0x1c2);
  expect_encoding("rfedcba9876543210", PERF_TYPE_RAW, 0xfedcba9876543210);
}

TEST(Encodings, OfModifiers) {
  const auto modes = [](const char *name, bool with_kernel = false) {
    const perf_event_attr attr = encode(name, with_kernel);
    return std::string(attr.exclude_user ? "" : "u") + (attr.exclude_kernel ? "" : "k") +
           (attr.pinned ? "D" : "");
  };
  EXPECT_EQ(modes("cycles"), "u");
  EXPECT_EQ(modes("cycles", true), "uk");
  EXPECT_EQ(modes("cycles:u", true), "u");
  EXPECT_EQ(modes("cycles:K"), "k");
  EXPECT_EQ(modes("cycles:ku"), "uk");
  EXPECT_EQ(modes("cycles:D"), "uD");
  EXPECT_EQ(modes("cycles:k:D"), "kD");
  EXPECT_EQ(modes("{cycles,instructions}:k"), "k");
}

}  // namespace
}  // namespace support
