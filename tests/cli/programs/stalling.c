/* Requests of two kinds, of which some stall and some work more: `stalling REQUESTS`. Without the
 * number it serves ten for each line of its input, and answers with its open counters' number. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tare/sample.h>
#include <unistd.h>

__attribute__((noinline)) static void work(long turns) {
  for (long turn = 0; turn < turns; turn++) __asm__ volatile("");
}

/* Few instructions, and on x86 many cycles. */
__attribute__((noinline)) static void stall(long turns) {
  for (long turn = 0; turn < turns; turn++) {
#ifdef __x86_64__
    __asm__ volatile("pause");
#endif
  }
}

/* Ids that end in 17 stall, and those that end in 42 work more, by one to five times the usual. */
static void serve(uint64_t id) {
  long usual = id % 3 ? 10000 : 40000, extra = usual * (long)(1 + id / 100 % 5);
  tare_request_begin(id);
  tare_request_kind(id % 3 ? "GET" : "SCAN");
  work(usual + (long)(id * 7919 % 500));
  if (id % 100 == 17) stall(extra / 48);
  if (id % 100 == 42) work(extra);
  tare_request_end();
}

static int open_counters(void) {
  DIR *folder = opendir("/proc/self/fd");
  int count = 0;
  if (!folder) exit(1);
  for (struct dirent *entry; (entry = readdir(folder));) {
    char target[64] = "";
    if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0)
      count += strstr(target, "perf_event") != NULL;
  }
  closedir(folder);
  return count;
}

int main(int count, char **words) {
  uint64_t id = 0;
  if (count > 1) {
    for (uint64_t last = strtoull(words[1], NULL, 10); id < last;) serve(id++);
    return 0;
  }
  for (char line[8]; fgets(line, sizeof line, stdin);) {
    for (int i = 0; i < 10; i++) serve(id++);
    printf("%d\n", open_counters());
    fflush(stdout);
  }
  return 0;
}
