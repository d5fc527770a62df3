/* OpenMP constructs, chosen by the first argument. */
#include <assert.h>
#include <errno.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tare/region.h>
#include <unistd.h>

static void mark(const char *name) {
  tare_region_begin(name);
  tare_region_end(name);
}

static void paths(void) {
  tare_region_begin("step");
  for (int i = 0; i < 3; i++) {
    errno = EDOM;
#pragma omp parallel num_threads(4) /* line: paths */
    {
      assert(omp_get_thread_num() != 0 || i == 0 || errno == EDOM);
      mark("kernel");
#pragma omp barrier
    }
  }
  tare_region_end("step");
}

static void nested(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) /* line: outer */
  {
    mark("between");
#pragma omp parallel num_threads(3) /* line: inner */
    mark("kernel");
  }
}

/* The starter is late by 10 ms, and the workers then idle for 0.2 s. Prints the seconds that the
 * parallel regions took. */
static void late(void) {
  double seconds = 0;
  for (int i = 0; i < 2; i++) {
    int arrived = 0;
    double start = omp_get_wtime();
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
      __atomic_store_n(&arrived, 1, __ATOMIC_RELEASE);
    } else if (i == 0) {
      while (!__atomic_load_n(&arrived, __ATOMIC_ACQUIRE)) usleep(1000);
      usleep(10000);
    }
    seconds += omp_get_wtime() - start;
    if (i == 0) usleep(200000);
  }
  printf("%.9f\n", seconds);
}

/* The starter touches fresh stacks for the workers, but only one worker touches pages in the body.
 */
static void uneven(void) {
  enum { PAGES = 32, PAGE = 65536 };
  char *pages = mmap(NULL, PAGES * PAGE, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
#pragma omp parallel num_threads(48) /* line: uneven */
  if (omp_get_thread_num() == 2) {
    mark("slow");
    for (int i = 0; i < PAGES; i++) pages[i * PAGE] = 1;
  }
}

static void tasks(void) {
#pragma omp parallel num_threads(3) /* line: tasks */
#pragma omp single
  {
    for (int i = 0; i < 10; i++) {
#pragma omp task
      mark("task");
    }
#pragma omp taskloop nogroup num_tasks(5)
    for (int i = 0; i < 5; i++) mark("task");
  }
}

static long cells[100];

static void forms(void) {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < 100; i++) cells[i] += i;
#pragma omp parallel for schedule(monotonic : guided, 2)
  for (int i = 0; i < 100; i++) cells[i] *= 3;
#pragma omp parallel for schedule(runtime)
  for (int i = 99; i > 0; i -= 2) cells[i] += 7;
#pragma omp parallel sections
  {
#pragma omp section
    cells[0] += 1000;
#pragma omp section
    cells[1] += 2000;
  }
  long sum = 0, by_tasks = 0, copies = 0;
#pragma omp parallel
  {
#pragma omp for schedule(dynamic) reduction(+ : sum)
    for (int i = 0; i < 100; i++) sum += cells[i];
    int own;
#pragma omp single copyprivate(own)
    own = 5;
#pragma omp atomic
    copies += own;
  }
#pragma omp parallel reduction(task, + : by_tasks)
  {
#pragma omp task in_reduction(+ : by_tasks)
    by_tasks += 2;
  }
  long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, j = 9, k = 10, l = 11, m = 12,
       n = 13;
#pragma omp parallel
#pragma omp master
  n += a++ + b++ + c++ + d++ + e++ + f++ + g++ + h++ + j++ + k++ + l++ + m++;
  printf("%ld %ld %ld %ld\n", sum, by_tasks, copies, n);
}

static void cancelled(void) {
  int passed = 0;
#pragma omp parallel num_threads(3)
  {
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
#pragma omp atomic
    passed++;
  }
  printf("%d\n", passed);
}

#define TWO_REGIONS                                   \
  _Pragma("omp parallel num_threads(1)") mark("one"); \
  _Pragma("omp parallel num_threads(1)") mark("two")

static void twins(void) {
  TWO_REGIONS; /* line: twins */
}

static void forked(void) {
#pragma omp parallel num_threads(1)
  mark("parent");
  if (fork() == 0) {
#pragma omp parallel num_threads(1)
    mark("child");
    _exit(0);
  }
  wait(NULL);
}

/* As GCC did it before 4.9. */
void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);

static void split_body(void *data) {
  mark(data);
#pragma omp parallel num_threads(1)
  mark("newer");
}

static void split(void) {
  GOMP_parallel_start(split_body, "older", 3);
  split_body("older");
  GOMP_parallel_end();
}

int main(int count, char **words) {
#define CASE(name) \
  if (count > 1 && strcmp(words[1], #name) == 0) name()
  CASE(paths);
  CASE(nested);
  CASE(late);
  CASE(uneven);
  CASE(tasks);
  CASE(forms);
  CASE(cancelled);
  CASE(twins);
  CASE(forked);
  CASE(split);
  return 0;
}
