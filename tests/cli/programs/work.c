/* Work of known size.
 *
 *   work loop N             N instructions (arm64 only)
 *   work pages N THREADS    each thread touches N new pages
 *   work await N            prints a line, waits for input or its end, and touches N new pages */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_THREADS = 16 };

static long amount;

static void *touch_pages(void *unused) {
  size_t page = (size_t)getpagesize(), size = (size_t)amount * page;
  char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) exit(1);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += page) ((volatile char *)memory)[at] = 1;
  return unused;
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  amount = atol(argv[2]);
  if (strcmp(argv[1], "pages") == 0 && argc == 4 && atoi(argv[3]) <= MOST_THREADS) {
    pthread_t threads[MOST_THREADS];
    int count = atoi(argv[3]);
    for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, touch_pages, NULL);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
  } else if (strcmp(argv[1], "await") == 0) {
    char byte = '\n';
    if (write(1, &byte, 1) < 0 || read(0, &byte, 1) < 0) return 1;
    touch_pages(NULL);
#ifdef __aarch64__
  } else if (strcmp(argv[1], "loop") == 0) {
    long turns = amount / 2;
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
#endif
  } else {
    return 2;
  }
  return 0;
}
