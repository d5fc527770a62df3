#include "kernel/tripwire.h"

#include "kernel/syscalls.h"
#include "support/lock.h"

void tripwire_set(struct tripwire *wire) {
  struct perf_event_attr attr = {.size = sizeof attr,
                                 .type = PERF_TYPE_SOFTWARE,
                                 .config = PERF_COUNT_SW_DUMMY,
                                 .disabled = 1,
                                 .exclude_kernel = 1,
                                 .exclude_hv = 1};
  tripwire_remove(wire);
  user_page *page = sys_perf_map_alone(&attr);
  if (page) wire->lock = page->lock;
  signal_fence();
  wire->page = page;
}

void tripwire_remove(struct tripwire *wire) {
  user_page *page = wire->page;
  wire->page = NULL;
  signal_fence();
  user_page_unmap(page);
}
