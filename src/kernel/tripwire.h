/* Shows, without a system call, that a thread has called prctl(PR_TASK_PERF_EVENTS_ENABLE).
 *
 * That call ends a pause of all the events that the thread opened, and the events keep no trace of
 * the pause. The tripwire is one more event, which is otherwise never enabled. The call enables it
 * too, and that changes its page. */
#ifndef TARE_KERNEL_TRIPWIRE_H
#define TARE_KERNEL_TRIPWIRE_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/user_page.h"

struct tripwire {
  user_page *page; /* or NULL. It alone keeps the event open */
  uint32_t lock;
};

/* Sets a new one for the calling thread, if locked memory allows. Async-signal-safe. */
void tripwire_set(struct tripwire *wire);

/* In a forked child, clear `page` first. */
void tripwire_remove(struct tripwire *wire);

static inline bool tripwire_is_tripped(const struct tripwire *wire) {
  return wire->page && wire->page->lock != wire->lock;
}

#endif
