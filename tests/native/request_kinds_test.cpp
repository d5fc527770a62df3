// The kinds of requests, from the program's call to the recorder's record.
#include "collecting.h"
#include "software_test.h"
#include "support/syscall_filter.h"

namespace support {
namespace {

std::string recorded_kind(const std::string &kind) {
  Collector collector(Collector::kAttach);
  tare_request_begin(1);
  tare_request_kind(kind.c_str());
  tare_request_end();
  collector.finish();
  return collector.all(TARE_RECORD_KIND).at(0).text;
}

TEST(RequestKinds, LieInsideTheirRequests) {
  tare_request_kind("unrecorded");
  Collector collector(Collector::kAttach);
  in_thread([] {
    tare_request_kind("before");
    tare_request_begin(1);
    tare_request_kind(nullptr);
    tare_request_kind("");
    tare_request_kind("GET");
    tare_request_pause();
    tare_request_kind("paused");
    tare_request_resume(1);
    tare_request_kind("a longer one");
    tare_request_kind("SET");
    tare_request_end();
    tare_request_kind("after");
  });
  collector.finish();
  EXPECT_EQ(spelled(collector.records), "b1 [GET] p1 r1 [a longer one] [SET] e1");
  for (size_t i = 1; i < collector.records.size(); i++) {
    EXPECT_GE(collector.records[i].time, collector.records[i - 1].time);
    EXPECT_EQ(collector.records[i].tid, collector.records[0].tid);
  }
  EXPECT_GT(collector.counts.extras_ns, 0U);
}

TEST(RequestKinds, KeepEveryLengthUpToTheLimit) {
  std::string kind;
  while (kind.size() < TARE_MAX_KIND + 10) {
    kind += static_cast<char>('0' + kind.size());
    EXPECT_EQ(recorded_kind(kind), kind.substr(0, TARE_MAX_KIND));
  }
  EXPECT_EQ(recorded_kind("\xff\x1b\x80\xe2"), "\xff\x1b\x80\xe2");
}

TEST(RequestKinds, AreCutBetweenCharacters) {
  for (const std::string character : {"\u00e9", "\u20ac", "\U0001f600"}) {
    for (size_t before = TARE_MAX_KIND - character.size(); before <= TARE_MAX_KIND; before++) {
      const std::string start(before, 'a');
      const bool fits = before + character.size() <= TARE_MAX_KIND;
      EXPECT_EQ(recorded_kind(start + character + "z"), fits ? start + character : start);
    }
  }
  EXPECT_EQ(recorded_kind(std::string(100, '\x80')), std::string(TARE_MAX_KIND, '\x80'));
}

// Requests of seven entries do not divide the ring, so kinds meet its end.
TEST(RequestKinds, AreWholeOrLoseTheirRequestInAFullRing) {
  const std::string kind(37, 'k');
  Collector collector(Collector::kAttach);
  uint64_t id = 0;
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < 10'000; i++) {
      tare_request_begin(id++);
      errno = EDOM;
      tare_request_kind(kind.c_str());
      ASSERT_EQ(errno, EDOM);
      tare_request_end();
    }
    collector.drain();
  }
  collector.finish();
  EXPECT_GT(collector.counts.dropped_marks, 0U);
  const Records &records = collector.records;
  size_t ends = 0, wrong = 0;
  for (size_t i = 1; i < records.size(); i++) {
    if (records[i].type != TARE_RECORD_END) continue;
    ends++;
    wrong += records[i - 1].text != kind;
  }
  EXPECT_GT(ends, 25'000U);
  EXPECT_EQ(wrong, 0U);
}

TEST(RequestKinds, MakeNoSystemCall) {
  in_child([] {
    const Collector collector(Collector::kAttach);
    tare_request_begin(1);
    if (!forbid_syscalls()) GTEST_SKIP() << "there are no seccomp filters";
    for (int i = 0; i < 5000; i++) tare_request_kind("a kind of three entries");
    syscall(SYS_exit_group, 0);
  });
}

}  // namespace
}  // namespace support
