/* Does what its arguments say: +NAME begins a region, -NAME ends it and ?NAME reads it. */
#define _GNU_SOURCE
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "touch.h"

static void *mark_in_thread(void *unused) {
  PAPI_hl_region_begin("thread");
  touch(100);
  PAPI_hl_region_end("thread");
  return unused;
}

/* Six events at once, which is all that the emulated PMU has room for beside cycles. */
static int count_with_every_counter(void) {
  int set = PAPI_NULL, error = PAPI_create_eventset(&set);
  const char *names[] = {"PAPI_TOT_INS", "instructions", "instructions:u", "r8", "r08", "r008"};
  for (int i = 0; i < 6 && !error; i++) error = PAPI_add_named_event(set, names[i]);
  if (!error) error = PAPI_start(set);
  for (volatile int i = 0; i < 3000000; i++) continue;
  long long values[6];
  return error ? error : PAPI_stop(set, values);
}

static int perform(const char *word) {
  const char *equals = strchr(word, '=');
  long number = equals ? strtol(equals + 1, NULL, 10) : 0;
  pthread_t thread;
  struct rusage usage;
  if (*word == '+') return PAPI_hl_region_begin(word + 1);
  if (*word == '-') return PAPI_hl_region_end(word + 1);
  if (*word == '?') return PAPI_hl_read(word + 1);
  if (strcmp(word, "stop") == 0) return PAPI_hl_stop();
  if (strcmp(word, "low-level") == 0) return count_with_every_counter();
  if (strcmp(word, "null") == 0) return PAPI_hl_region_begin(NULL) + PAPI_hl_region_end(NULL);
  if (strcmp(word, "shutdown") == 0) PAPI_shutdown();
  if (strcmp(word, "reuse-stderr") == 0) return !freopen("data", "w", stderr);
  if (strcmp(word, "chdir") == 0) return chdir("/");
  if (strcmp(word, "fork") == 0 && fork()) wait(NULL);
  if (strcmp(word, "thread") == 0 && pthread_create(&thread, NULL, mark_in_thread, NULL) == 0)
    pthread_join(thread, NULL);
  if (strcmp(word, "memory") == 0 && getrusage(RUSAGE_SELF, &usage) == 0)
    printf("%ld\n", usage.ru_maxrss);
  if (strncmp(word, "touch=", 6) == 0) touch(number);
  if (strncmp(word, "kill=", 5) == 0) raise((int)number);
  if (strncmp(word, "spin=", 5) == 0)
    for (volatile long i = 0; i < number; i++) continue;
  for (long i = 0; i < number && strncmp(word, "sleeps=", 7) == 0; i++) usleep(500);
  for (long i = 0; i < number && strncmp(word, "pairs=", 6) == 0; i++)
    if (PAPI_hl_region_begin("pair") || PAPI_hl_region_end("pair")) return PAPI_EMISC;
  return PAPI_OK;
}

int main(int count, char **words) {
  for (int i = 1; i < count; i++) {
    int result = perform(words[i]);
    if (result != PAPI_OK) printf("%s gave %d\n", words[i], result);
  }
  return 0;
}
