// Interrupts the calling thread at arbitrary instructions.
#ifndef TARE_TESTS_SIGNAL_TIMER_H
#define TARE_TESTS_SIGNAL_TIMER_H

#include <sys/time.h>

#include <csignal>

namespace support {

// Calls `handler` every `period_us` while it lasts. For a process with one thread.
class SignalTimer {
 public:
  SignalTimer(void (*handler)(int), int period_us) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(SIGALRM, &action, nullptr);
    const itimerval timer{{0, period_us}, {0, period_us}};
    setitimer(ITIMER_REAL, &timer, nullptr);
  }
  SignalTimer(const SignalTimer &) = delete;
  SignalTimer &operator=(const SignalTimer &) = delete;
  ~SignalTimer() {
    const itimerval never{};
    setitimer(ITIMER_REAL, &never, nullptr);
    signal(SIGALRM, SIG_IGN);
  }
};

}  // namespace support

#endif
