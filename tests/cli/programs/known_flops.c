/* Does a known number of double-precision operations in a region, and prints their GFLOP/s by its
 * own clock. With "threads", three threads do so one after another. For x86-64. */
#include <pthread.h>
#include <stdio.h>
#include <tare/region.h>
#include <time.h>

enum { CALLS = 4, TURNS = 2000000, OPERATIONS_A_TURN = 2 };

static double operations, nanoseconds;

static double now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *work(void *unused) {
  for (int call = 0; call < CALLS; call++) {
    long turns = TURNS;
    double x = 0;
    tare_region_begin("kernel");
    double start = now_ns();
    __asm__ volatile("1: addsd %1, %1; mulsd %1, %1; dec %0; jnz 1b"
                     : "+r"(turns), "+x"(x)
                     :
                     : "cc");
    nanoseconds += now_ns() - start;
    tare_region_end("kernel");
    operations += TURNS * OPERATIONS_A_TURN;
  }
  return unused;
}

int main(int argc, char **argv) {
  (void)argv;
  work(NULL);
  for (int others = argc > 1 ? 2 : 0; others; others--) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL)) return 1;
  }
  fprintf(stderr, "%.9f\n", operations / nanoseconds);
  return 0;
}
