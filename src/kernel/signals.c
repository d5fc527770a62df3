#include "kernel/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <tare/overflow.h>
#include <ucontext.h>

#include "kernel/host.h"

static void (*on_overflow)(void *context);
static struct sigaction earlier;

static bool is_handler(const struct sigaction *action) {
  return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void on_signal(int number, siginfo_t *info, void *context) {
  int saved_errno = errno;
  /* An overflow may have merged with a signal from elsewhere. */
  __atomic_load_n(&on_overflow, __ATOMIC_RELAXED)(context);
  errno = saved_errno;
  if (info->si_code == POLL_IN || !is_handler(&earlier)) return;
  if (earlier.sa_flags & SA_SIGINFO)
    earlier.sa_sigaction(number, info, context);
  else
    earlier.sa_handler(number);
}

/* A handler that came after ours is left in place: it may pass the signal on to ours. */
static int install(void (*handler)(void *context)) {
  struct sigaction present, ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
  if (sigaction(TARE_OVERFLOW_SIGNAL, NULL, &present) < 0) return -errno;
  bool first = !__atomic_exchange_n(&on_overflow, handler, __ATOMIC_ACQ_REL);
  if (!first && is_handler(&present)) return 0;
  if (first) earlier = present;
  return sigaction(TARE_OVERFLOW_SIGNAL, &ours, NULL) < 0 ? -errno : 0;
}

int signal_on_overflow(int fd, void (*handler)(void *context)) {
  struct f_owner_ex owner = {F_OWNER_TID, host_thread_id()};
  int error = install(handler);
  if (!error && (fcntl(fd, F_SETOWN_EX, &owner) < 0 ||
                 fcntl(fd, F_SETSIG, TARE_OVERFLOW_SIGNAL) < 0 || fcntl(fd, F_SETFL, O_ASYNC) < 0))
    error = -errno;
  return error;
}

uint64_t signal_address(const void *context) {
#if defined(__x86_64__)
  return (uint64_t)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
  return ((const ucontext_t *)context)->uc_mcontext.pc;
#else
  (void)context;
  return 0;
#endif
}
