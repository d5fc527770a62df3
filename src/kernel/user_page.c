#include "kernel/user_page.h"

#include <unistd.h>

#include "kernel/syscalls.h"

int user_page_map(int fd, user_page **page) {
  void *mapping = NULL;
  int error = sys_perf_map(fd, (size_t)getpagesize(), &mapping);
  *page = error ? NULL : mapping;
  if (!error) (void)(*page)->lock; /* takes the page fault now, not in the first read */
  return error;
}

void user_page_unmap(user_page *page) {
  if (page) sys_perf_unmap((void *)page, (size_t)getpagesize());
}

bool user_page_times(user_page *page, uint64_t cycles, uint64_t *enabled, uint64_t *running) {
  if (!page->cap_user_time) return false;
  uint64_t mult = page->time_mult;
  if (page->cap_user_time_short)
    cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
  unsigned shift = page->time_shift & 63;
  uint64_t whole = cycles >> shift, rest = cycles - (whole << shift);
  uint64_t since_update = page->time_offset + whole * mult + (rest * mult >> shift);
  *enabled = page->time_enabled + since_update;
  *running = page->time_running + since_update;
  return true;
}
