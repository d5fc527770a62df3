#include "net_loops.h"

#include <sys/syscall.h>
#include <time.h>

#define NOPS(count) __asm__ volatile(".rept " #count "\n\tnop\n\t.endr")

/* The asm keeps the last call from being a tail call, as a program's seldom is. */
#define WORK(name, ...)                          \
  int name(struct tare_set *set, void *output) { \
    int result;                                  \
    tare_start(set);                             \
    __VA_ARGS__;                                 \
    __asm__ volatile("" : "+r"(result));         \
    return result;                               \
  }
#define FOUR_TIMES(step) \
  step;                  \
  step;                  \
  step;                  \
  step
#define DETAIL_SIZE sizeof(struct tare_detail)

WORK(stop_after_0, result = tare_stop(set, output))
WORK(stop_after_10, NOPS(10); result = tare_stop(set, output))
WORK(stop_after_100, NOPS(100); result = tare_stop(set, output))
WORK(read_after_100, NOPS(100); result = tare_read(set, output); tare_stop(set, NULL))
WORK(stop_without_values_after_100, NOPS(100); tare_stop(set, NULL);
     result = tare_read(set, output))
WORK(reset_before_100, NOPS(50); tare_reset(set); NOPS(100); result = tare_stop(set, output))
WORK(four_reads_in_100, FOUR_TIMES(NOPS(25); result = tare_read(set, output)); tare_stop(set, NULL))
WORK(four_accumulates_in_100, FOUR_TIMES(NOPS(25); result = tare_accumulate(set, output));
     tare_stop(set, NULL))
WORK(pause_in_100, NOPS(50); tare_stop(set, output); NOPS(30); tare_resume(set); NOPS(50);
     result = tare_stop(set, output))
WORK(details_after_100, NOPS(100); result = tare_details(set, output, DETAIL_SIZE);
     tare_stop(set, NULL))
WORK(second_lap_of_100, NOPS(50); tare_lap(set, output, DETAIL_SIZE); NOPS(100);
     result = tare_lap(set, output, DETAIL_SIZE); tare_stop(set, NULL))

static inline void sleep_briefly(void) {
  static const struct timespec length = {0, 200000};
#if defined(__x86_64__)
  long number = SYS_nanosleep;
  __asm__ volatile("syscall" : "+a"(number) : "D"(&length), "S"(0L) : "rcx", "r11", "memory");
#elif defined(__aarch64__)
  __asm__ volatile("mov x0, %0\n\tmov x1, #0\n\tmov x8, %1\n\tsvc #0"
                   :
                   : "r"(&length), "i"(SYS_nanosleep)
                   : "x0", "x1", "x8", "memory");
#else
  nanosleep(&length, NULL);
#endif
}

WORK(stop_after_sleep_and_100, sleep_briefly(); NOPS(100); result = tare_stop(set, output))
