// The program's own SIGSEGV, behind the handler that guards rdpmc. No PMU is needed for that.
#ifdef __x86_64__
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <csignal>

#include "support/child.h"

extern "C" void arch_prepare_user_reads(void);

namespace support {
namespace {

void share_faults_with(void (*handler)(int), int flags) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  ASSERT_EQ(sigaction(SIGSEGV, &action, nullptr), 0);
  arch_prepare_user_reads();
}

// Only a CPU with protection keys keeps such a page from being read.
TEST(SharedFault, InCodeThatCannotBeReadReachesTheProgramsHandler) {
  constexpr int kHandled = 42;
  const int status = status_of_child([] {
    void *code = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(code, MAP_FAILED);
    *static_cast<unsigned char *>(code) = 0xf4;  // hlt, which faults as a forbidden rdpmc does
    ASSERT_EQ(mprotect(code, 1, PROT_EXEC), 0);
    share_faults_with([](int) { _exit(kHandled); }, 0);
    __asm__ volatile("call *%0" : : "r"(code));
  });
  EXPECT_EQ(status, W_EXITCODE(kHandled, 0));
}

TEST(SharedFault, RestartsSystemCallsOnlyIfTheProgramsHandlerDid) {
  for (const int flags : {0, SA_RESTART})
    in_child([=] {
      share_faults_with([](int) {}, flags);
      struct sigaction present {};
      ASSERT_EQ(sigaction(SIGSEGV, nullptr, &present), 0);
      EXPECT_EQ(present.sa_flags & (SA_SIGINFO | SA_RESTART), SA_SIGINFO | flags);
    });
}

}  // namespace
}  // namespace support
#endif
