#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Causes one page fault for each of `pages`. */
static inline void touch(long pages) {
  size_t step = (size_t)getpagesize(), size = (size_t)pages * step;
  volatile char *memory =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) abort();
  madvise((void *)memory, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += step) memory[at] = 1;
  munmap((void *)memory, size);
}
