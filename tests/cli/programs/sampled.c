/* Programs to sample: `sampled KIND MILLIONS`. Each prints the nanoseconds that its work took. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tare/sample.h>
#include <time.h>
#include <unistd.h>

static uint64_t steps;

static uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static __attribute__((noinline)) uint64_t mix(uint64_t count) {
  uint64_t value = count;
  while (count--) {
    value = value * 6364136223846793005U + 1;
    __asm__ volatile("" : "+r"(value));
  }
  return value;
}

static void arithmetic(void) {
  mix(steps);
}

static int by_value(const void *a, const void *b) {
  return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

static void sorting(void) {
  enum { COUNT = 4096, STEPS_A_SORT = COUNT * 80 };
  static int values[COUNT];
  for (uint64_t round = 0; round < steps / STEPS_A_SORT; round++) {
    for (int i = 0; i < COUNT; i++) values[i] = (int)((i + round) * 2654435761U % 65521);
    qsort(values, COUNT, sizeof *values, by_value);
  }
}

static void chasing(void) {
  enum { COUNT = 1 << 16 };
  static volatile uint32_t next[COUNT];
  for (uint32_t i = 0; i < COUNT; i++) next[i] = (i * 40501 + 1) % COUNT;
  for (uint64_t i = 0, at = 0; i < steps; i++) at = next[at];
}

static void formatting(void) {
  char text[64];
  for (uint64_t i = 0; i < steps / 400; i++) {
    snprintf(text, sizeof text, "%f", (double)i / 7);
    __asm__ volatile("" : : "r"(text) : "memory");
  }
}

static void *mix_a_quarter(void *unused) {
  mix(steps / 4);
  return unused;
}

static void threads(void) {
  pthread_t started[4];
  for (int i = 0; i < 4; i++) pthread_create(&started[i], NULL, mix_a_quarter, NULL);
  for (int i = 0; i < 4; i++) pthread_join(started[i], NULL);
}

static void fault_every(uint64_t gap, uint64_t total) {
  enum { PAGES = 256 };
  size_t page = (size_t)getpagesize();
  volatile char *memory = mmap(NULL, PAGES * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (uint64_t i = 0; i < total / gap; i++) {
    if (i % PAGES == 0) madvise((void *)memory, PAGES * page, MADV_DONTNEED);
    (void)memory[i % PAGES * page];
    mix(gap);
  }
}

static void *fault_faster(void *unused) {
  fault_every(16000, steps / 2);
  fault_every(1000, steps / 3);
  return unused;
}

/* Halfway, page faults come about ten times as often, in a thread that inherited the events. */
static void rising_faults(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, fault_faster, NULL);
  pthread_join(thread, NULL);
}

/* The same for user-mode cycles: at first nine tenths of the time are spent in the kernel. */
static void rising_cycles(void) {
  static char zeros[32768];
  int fd = open("/dev/zero", O_RDONLY);
  for (uint64_t i = 0; i < steps / 9000 && read(fd, zeros, sizeof zeros) > 0; i++) mix(450);
  mix(steps / 2);
}

static void serve(uint64_t first, uint64_t count, uint64_t work) {
  for (uint64_t id = first; id < first + count; id++) {
    tare_request_begin(id);
    mix(work);
    tare_request_end();
  }
}

static void requests(void) {
  serve(0, steps / 10000, 10000);
}

static void tiny_requests(void) {
  serve(0, steps / 50, 50);
}

static int there[2], back[2];

static void *echo(void *unused) {
  char byte;
  while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) {
  }
  return unused;
}

static void ping_pong(void) {
  pthread_t thread;
  char byte = 0;
  if (pipe(there) < 0 || pipe(back) < 0) exit(1);
  pthread_create(&thread, NULL, echo, NULL);
  for (uint64_t i = 0; i < steps / 2000; i++)
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) exit(1);
}

static void *serve_one(void *id) {
  serve(*(uint64_t *)id, 1, 25000);
  return NULL;
}

static void thread_requests(void) {
  for (uint64_t id = 0; id < steps / 30000; id++) {
    pthread_t thread;
    pthread_create(&thread, NULL, serve_one, &id);
    pthread_join(thread, NULL);
  }
}

static void shell_loop(void) {
  char loop[128];
  snprintf(loop, sizeof loop, "i=0; while [ $i -lt %llu ]; do /bin/true; i=$((i + 1)); done",
           (unsigned long long)(steps / 500000));
  if (system(loop) != 0) exit(1);
}

static void forked_requests(void) {
  serve(0, 100, 1000);
  pid_t child = fork();
  serve(child ? 100 : 200, 100, 1000);
  if (!child) _exit(0);
  waitpid(child, NULL, 0);
}

static void unbalanced(void) {
  tare_request_end();
  tare_request_begin(1);
  serve(2, 1, 1000);
}

/* Says when it has made its first marks, and then serves until its input ends. */
static void *serve_for_ever(void *unused) {
  for (uint64_t id = 0;; id += 10) {
    serve(id, 10, 20000);
    if (id == 0 && write(STDOUT_FILENO, "ready\n", 6) < 0) return unused;
    usleep(200);
  }
}

static void *flood_for_ever(void *unused) {
  for (uint64_t id = 0;; id += 1000) {
    serve(id, 1000, 50);
    usleep(1000);
  }
  return unused;
}

static void until_input_ends(void *(*work)(void *)) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  while (getchar() != EOF) {
  }
}

static void service(void) {
  until_input_ends(serve_for_ever);
}

static void flooded_service(void) {
  until_input_ends(flood_for_ever);
}

int main(int count, char **words) {
  static const struct {
    const char *name;
    void (*run)(void);
  } kinds[] = {{"arithmetic", arithmetic},
               {"sorting", sorting},
               {"chasing", chasing},
               {"formatting", formatting},
               {"threads", threads},
               {"rising-faults", rising_faults},
               {"rising-cycles", rising_cycles},
               {"requests", requests},
               {"tiny-requests", tiny_requests},
               {"ping-pong", ping_pong},
               {"thread-requests", thread_requests},
               {"shell-loop", shell_loop},
               {"forked-requests", forked_requests},
               {"unbalanced", unbalanced},
               {"service", service},
               {"flooded-service", flooded_service}};
  steps = count > 2 ? strtoull(words[2], NULL, 10) * 1000000 : 0;
  for (size_t i = 0; count > 1 && i < sizeof kinds / sizeof *kinds; i++) {
    if (strcmp(words[1], kinds[i].name) != 0) continue;
    uint64_t start = now_ns();
    kinds[i].run();
    printf("%llu\n", (unsigned long long)(now_ns() - start));
    return 0;
  }
  fputs("usage: sampled KIND MILLIONS\n", stderr);
  return 2;
}
