// The size of a sample ring when locked memory is short.
#include "software_test.h"

extern "C" {
#include "kernel/ring.h"
}

namespace support {
namespace {

using Ring = SoftwareTest;

const auto kPageSize = static_cast<size_t>(sysconf(_SC_PAGESIZE));

TEST_F(Ring, IsAPowerOfTwoOfAtLeastAPage) {
  for (const auto &[wanted, pages] :
       {std::pair<size_t, size_t>{0, 1}, {4 * kPageSize, 4}, {8 * kPageSize - 1, 4}}) {
    const auto event = OutsideCounter::software(PERF_COUNT_SW_DUMMY);
    ring buffer{};
    ASSERT_OK(ring_map(&buffer, event.fd(), wanted));
    EXPECT_EQ(buffer.size, pages * kPageSize);
    EXPECT_EQ(buffer.page->data_size, buffer.size);
    ring_unmap(&buffer);
    EXPECT_EQ(perf_mappings(), 0);
  }
}

TEST_F(Ring, ShrinksToTheLimitOrFailsNamingBothLimits) {
  in_child([] {
    if (!use_up_locked_memory()) GTEST_SKIP() << "locked memory cannot be made to run out here";
    const auto event = OutsideCounter::software(PERF_COUNT_SW_DUMMY);
    ring buffer{};
    EXPECT_TRUE(fails_with(ring_map(&buffer, event.fd(), size_t{1} << 30), EPERM,
                           {"perf_event_mlock_kb", "RLIMIT_MEMLOCK"}));
    ASSERT_TRUE(lower_limit(RLIMIT_MEMLOCK, 12 * kPageSize));
    ASSERT_OK(ring_map(&buffer, event.fd(), size_t{1} << 30));
    EXPECT_EQ(buffer.size, 8 * kPageSize);
    EXPECT_EQ(buffer.page->data_size, buffer.size);
  });
}

}  // namespace
}  // namespace support
