// What the tests of counter sets on software events share.
#ifndef TARE_TESTS_SOFTWARE_TEST_H
#define TARE_TESTS_SOFTWARE_TEST_H

#include "support/child.h"
#include "support/outside_counter.h"
#include "support/privileges.h"
#include "support/resources.h"
#include "support/sets.h"
#include "support/workloads.h"

namespace support {

class SoftwareTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!may_count()) GTEST_SKIP() << "this user may not call perf_event_open";
  }
};

constexpr int64_t kPages = 1000;
constexpr int64_t kMillisecond = 1'000'000;

// The test's own code faults too, and more so when it starts a thread or has just forked.
inline testing::Matcher<int64_t> FaultsOf(int64_t pages, int64_t slack = 200) {
  return Between(pages, pages + slack);
}

}  // namespace support

#endif
