/* The library's signal handlers, which share their signals with the program and its runtime. */
#ifndef TARE_KERNEL_SIGNALS_H
#define TARE_KERNEL_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Runs in a signal handler, with a ucontext_t, and may change errno. Returns whether the signal was
 * the library's. It can be asked more than once about a signal that is not. */
typedef bool signal_filter(const siginfo_t *info, void *context);

/* Shows `filter` each SIGILL, SIGSEGV, SIGBUS or SIGURG first; a signal has one filter. What it
 * declines goes where it would have gone without the library: to the earlier handler, or the
 * default action.
 *
 * Call it again at each new need: that costs one system call, and gets ahead of a handler that was
 * installed since. Not async-signal-safe. Returns 0 or a negative errno. */
int signal_catch(int number, signal_filter *filter);

/* Has the event's overflows call `handler`, with a ucontext_t, on the calling thread. There is one
 * handler for the process. Returns 0 or a negative errno. */
int signal_on_overflow(int fd, void (*handler)(void *context));

/* Where the signal interrupted the thread, or 0 on an unknown architecture. */
uint64_t signal_address(const void *context);

#endif
