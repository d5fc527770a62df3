/* Marks regions as its arguments say, one after the other:
 *   +NAME, -NAME  begin and end     touch=N  take N page faults
 *   threads       see work()        kill     SIGKILL itself
 *   churn=N       N threads, one after another, each with a call of "brief"
 *   fork          the child goes on, and then the parent
 *   sh COMMAND    run it with the shell, and wait
 *   exec PROGRAM  with the words that follow
 *   pause         say "paused", and wait for its input to end */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tare/region.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = 10 };

static pthread_barrier_t all_inside;

static void touch(long pages) {
  long page_size = sysconf(_SC_PAGESIZE);
  size_t size = (size_t)(pages * page_size);
  char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) abort();
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (long i = 0; i < pages; i++) ((volatile char *)memory)[i * page_size] = 1;
  munmap(memory, size);
}

/* Thread n touches 100 n pages in all, in a region that all the threads have open at once. */
static void *work(void *number) {
  for (int round = 0; round < ROUNDS; round++) {
    tare_region_begin("work");
    pthread_barrier_wait(&all_inside);
    touch(*(int *)number * 100 / ROUNDS);
    tare_region_end("work");
  }
  return NULL;
}

static void keep_to_two_cpus(void) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) < 0) abort();
  for (int cpu = 0; CPU_COUNT(&allowed) > 2; cpu++) CPU_CLR(cpu, &allowed);
  if (sched_setaffinity(0, sizeof allowed, &allowed) < 0) abort();
}

static void run_threads(void) {
  pthread_t threads[THREADS];
  int numbers[THREADS];
  keep_to_two_cpus();
  pthread_barrier_init(&all_inside, NULL, THREADS);
  for (int i = 0; i < THREADS; i++) {
    numbers[i] = i + 1;
    if (pthread_create(&threads[i], NULL, work, &numbers[i]) != 0) abort();
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void *brief(void *unused) {
  tare_region_begin("brief");
  tare_region_end("brief");
  return unused;
}

static void churn(long count) {
  for (pthread_t thread; count > 0; count--)
    if (pthread_create(&thread, NULL, brief, NULL) != 0 || pthread_join(thread, NULL) != 0) abort();
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    const char *word = argv[i];
    if (word[0] == '+') tare_region_begin(word + 1);
    if (word[0] == '-') tare_region_end(word + 1);
    if (strncmp(word, "touch=", 6) == 0) touch(strtol(word + 6, NULL, 10));
    if (strcmp(word, "threads") == 0) run_threads();
    if (strncmp(word, "churn=", 6) == 0) churn(strtol(word + 6, NULL, 10));
    if (strcmp(word, "kill") == 0) raise(SIGKILL);
    if (strcmp(word, "fork") == 0 && fork() > 0) wait(NULL);
    if (strcmp(word, "sh") == 0 && system(argv[++i]) != 0) return 1;
    if (strcmp(word, "exec") == 0) return execvp(argv[i + 1], argv + i + 1);
    if (strcmp(word, "pause") == 0 && puts("paused") >= 0 && fflush(stdout) == 0) getchar();
  }
  return 0;
}
