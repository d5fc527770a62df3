/* Prints the faults that touching 1,000 pages takes. */
#include <stdio.h>
#include <sys/mman.h>
#include <tare/tare.h>
#include <unistd.h>

int main(void) {
  const size_t pages = 1000, page = (size_t)sysconf(_SC_PAGESIZE);
  char *memory = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return perror("mmap"), 1;
  madvise(memory, pages * page, MADV_NOHUGEPAGE);

  struct tare_set *set;
  int64_t faults = 0;
  if (tare_open(&set, "page-faults", NULL) != 0) return puts(tare_last_error()), 1;
  tare_start(set);
  for (size_t i = 0; i < pages; i++) ((volatile char *)memory)[i * page] = 1;
  tare_stop(set, &faults);
  printf("%lld\n", (long long)faults);
  return tare_close(set);
}
