#include "counters/memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/error.h"

/* LeakSanitizer does not look in mappings, and would fail a program for what an open set holds. */
void lsan_watch(const void *, size_t) __asm__("__lsan_register_root_region") __attribute__((weak));
void lsan_forget(const void *, size_t) __asm__("__lsan_unregister_root_region")
    __attribute__((weak));

static size_t page_size(void) {
  return (size_t)getpagesize();
}

/* The first page starts with the mapping's size and ends with the set. The kernel zeroes the others
 * in a forked child, however the fork was made. */
int memory_take(size_t slot_count, struct set **result) {
  size_t hot_size = sizeof(struct loan) + sizeof(struct tare_set) +
                    slot_count * (sizeof(struct tare_slot) + sizeof(int64_t));
  size_t size = page_size() + hot_size;
  char *memory =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (memory == MAP_FAILED) return fail_no_memory();
  if (madvise(memory + page_size(), hot_size, MADV_WIPEONFORK) < 0) {
    int error = errno;
    munmap(memory, size);
    return error == EINVAL ? fail(-ENOSYS, "this kernel is too old. tare needs Linux 4.14.")
                           : fail_no_memory();
  }
  if (lsan_watch) lsan_watch(memory, page_size());
  *(size_t *)memory = size;
  struct tare_set *hot = hot_of(*result = (struct set *)(memory + page_size()) - 1);
  hot->finals = (int64_t *)(hot->slots + slot_count);
  hot->state = SET_NEW;
  return 0;
}

void memory_give_back(struct set *set) {
  char *memory = (char *)(set + 1) - page_size();
  if (lsan_forget) lsan_forget(memory, page_size());
  munmap(memory, *(size_t *)memory);
}
