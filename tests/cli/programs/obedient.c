/* Says its pid. Then it does what each line of its input says, as "WORD NUMBER", and answers it. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <tare/sample.h>
#include <time.h>
#include <unistd.h>

static uint64_t next_id = 1;

static long cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void serve_for(long ms, uint64_t factor) {
  for (long end = cpu_ms() + ms; cpu_ms() < end;) {
    tare_request_begin(next_id++);
    for (uint64_t i = 0, value = 1; i < 200000; i++) {
      value *= factor;
      __asm__ volatile("" : "+r"(value));
    }
    tare_request_end();
  }
}

static void early(long ms) {
  serve_for(ms, 7);
}

static void late(long ms) {
  serve_for(ms, 11);
}

static void idle(long ms) {
  usleep((useconds_t)ms * 1000);
}

static void begin(long id) {
  tare_request_begin((uint64_t)id);
}

static void end(long unused) {
  (void)unused;
  tare_request_end();
}

static void slow(long ms) {
  begin(ms);
  idle(ms);
  tare_request_end();
}

static void *take_up(void *id) {
  tare_request_resume(*(uint64_t *)id);
  tare_request_end();
  return NULL;
}

/* Neither thread works on it for long. */
static void queued(long ms) {
  pthread_t thread;
  uint64_t id = (uint64_t)ms;
  begin(ms);
  tare_request_pause();
  idle(ms);
  pthread_create(&thread, NULL, take_up, &id);
  pthread_join(thread, NULL);
}

static void flood(long count) {
  for (long i = 0; i < count; i++) {
    tare_request_begin(next_id++);
    tare_request_end();
    if (i % 200 == 0) idle(1);
  }
}

int main(void) {
  static const struct {
    const char *word;
    void (*run)(long);
  } orders[] = {{"early", early}, {"late", late}, {"idle", idle},     {"begin", begin},
                {"end", end},     {"slow", slow}, {"queued", queued}, {"flood", flood}};
  char word[16];
  long number;
  dprintf(STDOUT_FILENO, "%d\n", getpid());
  while (scanf("%15s %ld", word, &number) == 2) {
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
      if (strcmp(word, orders[i].word) == 0) orders[i].run(number);
    dprintf(STDOUT_FILENO, "done\n");
  }
  return 0;
}
