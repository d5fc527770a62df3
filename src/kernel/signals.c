#include "kernel/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <tare/overflow.h>
#include <ucontext.h>
#include <unistd.h>

#include "kernel/descriptors.h"
#include "kernel/host.h"
#include "support/lock.h"

/* A handler that replaces ours may pass signals on to it. So to get ahead again we install another
 * function, which has its own link to what it replaced, and the chain never becomes a loop. */
enum { LINKS = 8 };

struct handler_link {
  struct sigaction earlier;
  bool spent; /* the earlier handler had SA_RESETHAND, and has run */
};

struct handler_chain {
  signal_filter *filter;
  unsigned length;
  struct handler_link links[LINKS];
};

static struct handler_chain *chain_of(int number) {
  static struct handler_chain illegal, segmentation, bus, urgent;
  if (number == SIGSEGV) return &segmentation;
  return number == SIGILL ? &illegal : number == SIGBUS ? &bus : &urgent;
}

static bool is_handler(const struct sigaction *action) {
  return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void act_by_default(int number, const siginfo_t *info, bool ignored) {
  bool is_fault = info->si_code > 0 && !(number == SIGBUS && info->si_code == BUS_MCEERR_AO);
  if (number == SIGURG || (ignored && !is_fault)) return;
  sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  /* A fault comes again by itself, and so the core file has its address. SI_KERNEL has none, and
   * may not come again. */
  if (!is_fault || info->si_code == SI_KERNEL) raise(number);
}

static void pass_on(struct handler_link *link, int number, siginfo_t *info, void *context) {
  const struct sigaction *earlier = &link->earlier;
  if (!is_handler(earlier) || ((unsigned)earlier->sa_flags & SA_RESETHAND &&
                               __atomic_exchange_n(&link->spent, true, __ATOMIC_RELAXED))) {
    act_by_default(number, info, earlier->sa_handler == SIG_IGN);
    return;
  }
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &earlier->sa_mask, &before);
  if (earlier->sa_flags & SA_NODEFER && !sigismember(&earlier->sa_mask, number)) {
    sigset_t itself;
    sigemptyset(&itself);
    sigaddset(&itself, number);
    pthread_sigmask(SIG_UNBLOCK, &itself, NULL);
  }
  if (earlier->sa_flags & SA_SIGINFO)
    earlier->sa_sigaction(number, info, context);
  else
    earlier->sa_handler(number);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Go preempts a thread by SIGURG, and sends no other until its handler has run. That signal is lost
 * if it finds an overflow's pending, so a handler set up as Go's gets ours too. Go expects strays.
 */
static bool needs_every_signal(int number, const struct sigaction *earlier) {
  return number == SIGURG && earlier->sa_flags & SA_ONSTACK &&
         sigismember(&earlier->sa_mask, SIGSEGV);
}

static void on_signal(unsigned index, int number, siginfo_t *info, void *context) {
  struct handler_chain *chain = chain_of(number);
  signal_filter *filter = __atomic_load_n(&chain->filter, __ATOMIC_ACQUIRE);
  int saved_errno = errno;
  bool ours = filter(info, context);
  errno = saved_errno;
  if (!ours || needs_every_signal(number, &chain->links[index].earlier))
    pass_on(&chain->links[index], number, info, context);
}

#define ENTRY(index)                                                      \
  static void entry_##index(int number, siginfo_t *info, void *context) { \
    on_signal(index, number, info, context);                              \
  }
ENTRY(0)
ENTRY(1)
ENTRY(2)
ENTRY(3)
ENTRY(4)
ENTRY(5)
ENTRY(6)
ENTRY(7)

static void (*const entries[LINKS])(int, siginfo_t *, void *) = {
    entry_0, entry_1, entry_2, entry_3, entry_4, entry_5, entry_6, entry_7};

static bool is_ours(const struct sigaction *action) {
  for (unsigned i = 0; i < LINKS; i++)
    if (action->sa_sigaction == entries[i]) return true;
  return false;
}

/* A link to no handler ends the chain, so it can be used again. LINKS if none is left. */
static unsigned link_to(struct handler_chain *chain, const struct sigaction *present) {
  for (unsigned i = 0; i < chain->length && !is_handler(present); i++)
    if (chain->links[i].earlier.sa_handler == present->sa_handler) return i;
  if (chain->length == LINKS) return LINKS;
  chain->links[chain->length].earlier = *present;
  return chain->length++;
}

static int install(int number, signal_filter *filter) {
  static const int faults[] = {SIGILL, SIGBUS, SIGSEGV, SIGFPE, SIGTRAP, SIGSYS};
  struct sigaction present;
  if (sigaction(number, NULL, &present) < 0) return -errno;
  if (is_ours(&present)) return 0;
  struct handler_chain *chain = chain_of(number);
  unsigned index = link_to(chain, &present);
  if (index == LINKS) return 0; /* the present handler may still pass signals on to us */
  __atomic_store_n(&chain->filter, filter, __ATOMIC_RELEASE);
  /* The stack is the earlier handler's choice. Go must have the alternate one, while another
   * program's may be too small for an overflow's handler. */
  struct sigaction ours = {.sa_sigaction = entries[index],
                           .sa_mask = present.sa_mask,
                           .sa_flags = SA_SIGINFO | SA_RESTART | (present.sa_flags & SA_ONSTACK)};
  /* Only an overflow comes during a system call. Any other such signal is the program's. */
  if (number != SIGURG && is_handler(&present) && !(present.sa_flags & SA_RESTART))
    ours.sa_flags &= ~SA_RESTART;
  /* A fault that is blocked ends the program. */
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&ours.sa_mask, faults[i]);
  return sigaction(number, &ours, NULL) < 0 ? -errno : 0;
}

int signal_catch(int number, signal_filter *filter) {
  static pid_t installer; /* a lock that a forked child finds free */
  struct sigaction present;
  if (sigaction(number, NULL, &present) < 0) return -errno;
  if (is_ours(&present)) return 0;
  pid_t self = getpid();
  for (unsigned round = 0; __atomic_exchange_n(&installer, self, __ATOMIC_ACQUIRE) == self; round++)
    lock_back_off(round);
  int error = install(number, filter);
  __atomic_store_n(&installer, 0, __ATOMIC_RELEASE);
  return error;
}

static void (*on_overflow)(void *context);

static bool take_overflows(const siginfo_t *info, void *context) {
  bool ours = info->si_code == POLL_IN && descriptor_is_claimed(info->si_fd);
  /* An overflow may have merged with a signal from elsewhere. */
  __atomic_load_n(&on_overflow, __ATOMIC_RELAXED)(context);
  return ours;
}

int signal_on_overflow(int fd, void (*handler)(void *context)) {
  struct f_owner_ex owner = {F_OWNER_TID, host_thread_id()};
  __atomic_store_n(&on_overflow, handler, __ATOMIC_RELAXED);
  int error = signal_catch(TARE_OVERFLOW_SIGNAL, take_overflows);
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
