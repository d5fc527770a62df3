/* The page in which the kernel describes an event. */
#ifndef TARE_KERNEL_USER_PAGE_H
#define TARE_KERNEL_USER_PAGE_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

typedef const volatile struct perf_event_mmap_page user_page;

/* Map it before the event is first enabled: a page first published after a read() of the running
 * event is wrong by 2^width. Returns 0 or a negative errno. */
int user_page_map(int fd, user_page **page);
void user_page_unmap(user_page *page);

/* The times of an event that is on a counter, when arch_cycles() gave `cycles`. False if the page
 * has no clock. They hold only if its lock is the same as before that moment. */
bool user_page_times(user_page *page, uint64_t cycles, uint64_t *enabled, uint64_t *running);

#endif
