// Event lists as people write them.
#include <fcntl.h>

#include "software_test.h"

namespace support {
namespace {

using Lists = SoftwareTest;

TEST_F(Lists, CaseSpacesBracesAndATrailingCommaChangeNothing) {
  for (const char *list :
       {"task-clock,page-faults", "TASK-CLOCK,Page-Faults", "  task-clock ,\tpage-faults ",
        "task-clock,page-faults,", "task-clock,page-faults\r\n", "{task-clock,page-faults}",
        "{ task-clock }, { page-faults }", "task-clock,faults", "task-clock:u,page-faults:u",
        "{task-clock,page-faults}:u", "task-clock,page-faults:D"}) {
    SCOPED_TRACE(list);
    const Set set(list);
    ASSERT_OK(set.opened());
    ASSERT_EQ(tare_event_count(set), 2);
    ASSERT_OK(tare_start(set));
    touch_pages(kPages);
    EXPECT_THAT(set.stop()[1], FaultsOf(kPages));
  }
}

TEST_F(Lists, ANameIsGivenBackAsWritten) {
  const Set set(" Page-Faults:u , cs");
  EXPECT_STREQ(set.detail(0).name, "Page-Faults:u");
  EXPECT_STREQ(set.detail(1).name, "cs");
}

TEST_F(Lists, EverySoftwareNameCounts) {
  for (const char *name :
       {"cpu-clock", "task-clock", "page-faults", "faults", "minor-faults", "major-faults",
        "context-switches", "cs", "alignment-faults", "emulation-faults"}) {
    SCOPED_TRACE(name);
    const Set set(name);
    ASSERT_OK(tare_start(set));
    EXPECT_GE(set.stop()[0], 0);
  }
}

TEST_F(Lists, ModifiersSplitUserModeFromKernelMode) {
  if (!may_count_kernel()) GTEST_SKIP() << "this user may not count kernel mode";
  const Set set("faults,faults:u,faults:k,faults:uk");
  const Set with_kernel("faults,faults:u", TARE_WITH_KERNEL);
  const auto size = static_cast<size_t>(2 * kPages * sysconf(_SC_PAGESIZE));
  void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  const int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);

  ASSERT_OK(tare_start(set));
  ASSERT_OK(tare_start(with_kernel));
  touch_pages(kPages);
  // The kernel takes these faults. A sanitizer's read() would add some in user mode.
  EXPECT_EQ(syscall(SYS_read, zeros, memory, size), static_cast<long>(size));
  EXPECT_THAT(with_kernel.stop(), testing::ElementsAre(FaultsOf(3 * kPages), FaultsOf(kPages)));
  EXPECT_THAT(set.stop(), testing::ElementsAre(FaultsOf(kPages), FaultsOf(kPages),
                                               FaultsOf(2 * kPages), FaultsOf(3 * kPages)));
  close(zeros);
  munmap(memory, size);
}

TEST_F(Lists, TheLongestListCounts) {
  const Set set(copies("page-faults", TARE_MAX_EVENTS));
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  EXPECT_THAT(set.stop(), testing::Each(FaultsOf(kPages)));
}

TEST_F(Lists, LongerOnesAreRefusedWithTheLimit) {
  EXPECT_TRUE(fails_with(Set(copies("cs", TARE_MAX_EVENTS + 1)).opened(), E2BIG, {"256"}));
  const std::string padded = "cs" + std::string(TARE_MAX_LIST_LENGTH - 2, ' ');
  EXPECT_OK(Set(padded).opened());
  EXPECT_TRUE(fails_with(Set(padded + " ").opened(), E2BIG, {"65536"}));
}

TEST_F(Lists, EmptyOnesAreRefused) {
  for (const char *list : {"", " ", ",", " , ,", "{}"}) {
    EXPECT_EQ(Set(list).opened(), -EINVAL) << '"' << list << '"';
    EXPECT_EQ(Set(list, TARE_ALLOW_MISSING).opened(), -EINVAL) << '"' << list << '"';
  }
  EXPECT_TRUE(fails_with(Set("").opened(), EINVAL, {"empty"}));
}

TEST_F(Lists, MalformedOnesAreRefused) {
  for (const char *list : {"{task-clock", "task-clock}", "{{task-clock}}", "task-clock:z", ":u",
                           "task-clock page-faults", "r", "rxyz", "r11112222333344445"}) {
    EXPECT_LT(Set(list).opened(), 0) << list;
    EXPECT_STRNE(tare_last_error(), "");
  }
}

TEST_F(Lists, AnUnknownNameFailsTheOpenAndIsQuoted) {
  EXPECT_TRUE(fails_with(Set("task-clock,cylces").opened(), EINVAL, {"\"cylces\"", "unknown"}));
  EXPECT_LT(Set("%s%n").opened(), 0);
  EXPECT_TRUE(mentions(tare_last_error(), {"%s%n"}));
}

TEST_F(Lists, AVeryLongUnknownNameLeavesRoomForTheCause) {
  EXPECT_LT(Set(std::string(5000, 'x')).opened(), 0);
  EXPECT_TRUE(mentions(tare_last_error(), {"xxxx"}));
  EXPECT_NE(std::string(tare_last_error()).back(), 'x');
}

}  // namespace
}  // namespace support
