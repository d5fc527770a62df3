/* The signal by which the kernel tells a thread that its event has overflowed. */
#ifndef TARE_KERNEL_SIGNALS_H
#define TARE_KERNEL_SIGNALS_H

#include <stdint.h>

/* Has the event's overflows call `handler`, with a ucontext_t, on the calling thread. There is one
 * handler for the process. Returns 0 or a negative errno. */
int signal_on_overflow(int fd, void (*handler)(void *context));

/* Where the signal interrupted the thread, or 0 on an unknown architecture. */
uint64_t signal_address(const void *context);

#endif
