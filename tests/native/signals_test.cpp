// The overflow signal, shared with handlers of the program and of its runtime.
#include <fcntl.h>

#include "software_test.h"
#include "support/overflowing_set.h"
#include "support/sanitizers.h"

namespace support {
namespace {

struct Seen {
  int calls;
  bool on_alternate_stack, blocks_itself, blocks_usr1;
};
volatile Seen seen_by_program;

void note_signal(int number) {
  stack_t stack{};
  sigset_t mask;
  sigaltstack(nullptr, &stack);
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  seen_by_program.calls = seen_by_program.calls + 1;
  seen_by_program.on_alternate_stack = (stack.ss_flags & SS_ONSTACK) != 0;
  seen_by_program.blocks_itself = sigismember(&mask, number) == 1;
  seen_by_program.blocks_usr1 = sigismember(&mask, SIGUSR1) == 1;
}

class SharedSignal : public SoftwareTest {
 protected:
  void SetUp() override {
    if (kSignalsAreHeldBack) GTEST_SKIP() << "ThreadSanitizer holds signals back";
    SoftwareTest::SetUp();
  }

  static void handle(unsigned flags, std::initializer_list<int> blocked = {}) {
    static std::array<char, 1 << 18> memory;
    const stack_t stack{memory.data(), 0, memory.size()};
    struct sigaction action {};
    action.sa_handler = note_signal;
    action.sa_flags = static_cast<int>(flags);
    for (const int number : blocked) sigaddset(&action.sa_mask, number);
    ASSERT_EQ(sigaltstack(&stack, nullptr), 0);
    ASSERT_EQ(sigaction(SIGURG, &action, nullptr), 0);
  }

  static void expect_overflows(const OverflowingSet &set) {
    const int64_t before = set.calls[0];
    ASSERT_OK(tare_start(set));
    touch_pages(1000);
    ASSERT_OK(tare_stop(set, nullptr));
    EXPECT_GE(set.calls[0] - before, 10);
  }
};

TEST_F(SharedSignal, AnEarlierHandlerKeepsItsStackAndMaskAndGetsOnlyItsOwn) {
  for (const unsigned flags : {0, SA_ONSTACK, SA_NODEFER})
    in_child([=] {
      handle(flags, {SIGUSR1});
      expect_overflows(OverflowingSet("page-faults", {100}));
      raise(SIGURG);
      EXPECT_EQ(+seen_by_program.calls, 1);
      EXPECT_EQ(+seen_by_program.on_alternate_stack, flags == SA_ONSTACK);
      EXPECT_EQ(+seen_by_program.blocks_itself, flags != SA_NODEFER);
      EXPECT_TRUE(+seen_by_program.blocks_usr1);
    });
}

TEST_F(SharedSignal, AOneShotHandlerRunsOnceAndOverflowsGoOn) {
  in_child([] {
    handle(SA_RESETHAND);
    const OverflowingSet set("page-faults", {100});
    raise(SIGURG);
    raise(SIGURG);
    expect_overflows(set);
    EXPECT_EQ(+seen_by_program.calls, 1);
  });
}

TEST_F(SharedSignal, APreemptionThatMergesWithAnOverflowArrives) {
  in_child([] {
    handle(SA_ONSTACK, {SIGSEGV, SIGUSR1});
    const OverflowingSet set("page-faults", {100});
    sigset_t urgent{};
    sigaddset(&urgent, SIGURG);
    pthread_sigmask(SIG_BLOCK, &urgent, nullptr);
    ASSERT_OK(tare_start(set));
    touch_pages(1000);
    ASSERT_OK(tare_stop(set, nullptr));
    raise(SIGURG);
    pthread_sigmask(SIG_UNBLOCK, &urgent, nullptr);
    EXPECT_GE(set.calls[0], 10);
    EXPECT_EQ(+seen_by_program.calls, 1);
  });
}

TEST_F(SharedSignal, InputOnTheProgramsOwnDescriptorIsPassedOn) {
  in_child([] {
    handle(0);
    const OverflowingSet set("page-faults", {100});
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    fcntl(ends[0], F_SETOWN, getpid());
    fcntl(ends[0], F_SETSIG, SIGURG);
    fcntl(ends[0], F_SETFL, O_ASYNC);
    ASSERT_EQ(write(ends[1], "", 1), 1);
    EXPECT_EQ(+seen_by_program.calls, 1);
  });
}

TEST_F(SharedSignal, AnOpenGetsAheadOfALaterHandlerThatKeepsSignalsToItself) {
  in_child([] {
    const OverflowingSet first("page-faults", {100});
    handle(0);
    expect_overflows(OverflowingSet("page-faults", {100}));
    EXPECT_EQ(+seen_by_program.calls, 0);
  });
}

TEST_F(SharedSignal, ALaterHandlerThatPassesSignalsOnMakesNoLoop) {
  in_child([] {
    static struct sigaction replaced;
    handle(0);
    const OverflowingSet first("page-faults", {100});
    struct sigaction later {};
    later.sa_flags = SA_SIGINFO;
    later.sa_sigaction = [](int number, siginfo_t *info, void *context) {
      note_signal(number);
      replaced.sa_sigaction(number, info, context);
    };
    sigaction(SIGURG, &later, &replaced);
    expect_overflows(OverflowingSet("page-faults", {100}));
    raise(SIGURG);
    EXPECT_EQ(+seen_by_program.calls, 2);
  });
}

TEST_F(SharedSignal, OverflowWorksHoweverOftenTheProgramResetsTheSignal) {
  in_child([] {
    for (int round = 0; round < 20; round++) {
      signal(SIGURG, round % 2 != 0 ? SIG_IGN : SIG_DFL);
      expect_overflows(OverflowingSet("page-faults", {100}));
    }
  });
}

}  // namespace
}  // namespace support
