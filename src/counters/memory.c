#include "counters/memory.h"

#include <errno.h>
#include <string.h>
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

/* A mapping's first page starts with the size of the hot part, and ends with the set. The kernel
 * zeroes the other pages in a forked child, however the fork was made. */
static int map_pages(size_t hot_size, char **result) {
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
  *result = memory;
  return 0;
}

/* Mapping and unmapping would be a third of an open and a close, so a few zeroed mappings of two
 * pages are kept. A forked child can use its copies, as the advice is inherited. */
enum { SPARES = 4 };
static char *spares[SPARES];

static char *take_spare(void) {
  char *memory = NULL;
  for (int i = 0; i < SPARES && !memory; i++)
    memory = __atomic_exchange_n(&spares[i], NULL, __ATOMIC_ACQUIRE);
  return memory;
}

static bool keep_spare(char *memory, size_t hot_size) {
  memset(memory + page_size() - sizeof(struct counter_set), 0,
         sizeof(struct counter_set) + hot_size);
  for (int i = 0; i < SPARES; i++) {
    char *none = NULL;
    if (__atomic_compare_exchange_n(&spares[i], &none, memory, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED))
      return true;
  }
  return false;
}

int memory_take(size_t slot_count, struct counter_set **result) {
  size_t hot_size = sizeof(struct loan) + sizeof(struct tare_set) +
                    slot_count * (sizeof(struct tare_slot) + sizeof(int64_t));
  char *memory = hot_size <= page_size() ? take_spare() : NULL;
  int error = memory ? 0 : map_pages(hot_size, &memory);
  if (!memory) return error;
  if (lsan_watch) lsan_watch(memory, page_size());
  /* These writes also take the page faults that a fork has left in a spare. */
  *(size_t *)memory = hot_size;
  struct tare_set *hot = hot_of(*result = (struct counter_set *)(memory + page_size()) - 1);
  hot->finals = (int64_t *)(hot->slots + slot_count);
  hot->state = SET_NEW;
  return 0;
}

void memory_give_back(struct counter_set *set) {
  char *memory = (char *)(set + 1) - page_size();
  if (lsan_forget) lsan_forget(memory, page_size());
  size_t hot_size = *(size_t *)memory;
  if (hot_size > page_size() || !keep_spare(memory, hot_size))
    munmap(memory, page_size() + hot_size);
}
