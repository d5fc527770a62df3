/* Prints the instructions, user and kernel, that PAPI's counting calls retire on whichever libpapi
 * it runs with. A counter outside the library measures them, the call and its check included.
 * The events are PAPI_TOT_CYC, or the preset that the argument names, and PAPI_TOT_INS. */
#define _GNU_SOURCE
#include <linux/perf_event.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BATCHES = 9, CALLS = 100 };

static int outside;

static long long retired(void) {
  long long count;
  if (read(outside, &count, sizeof count) != sizeof count) abort();
  return count;
}

#define MUST(call)                                               \
  do {                                                           \
    int result = (call);                                         \
    if (result != PAPI_OK) {                                     \
      fprintf(stderr, "%s: %s\n", #call, PAPI_strerror(result)); \
      exit(1);                                                   \
    }                                                            \
  } while (0)

/* The cheapest batch is one without a timer interrupt. */
#define CHEAPEST_BATCH(body)                        \
  ({                                                \
    long long least = LLONG_MAX;                    \
    for (int batch = 0; batch < BATCHES; batch++) { \
      long long from = retired();                   \
      for (int call = 0; call < CALLS; call++) {    \
        body;                                       \
        __asm__ volatile("" : : : "memory");        \
      }                                             \
      long long spent = retired() - from;           \
      if (spent < least) least = spent;             \
    }                                               \
    least;                                          \
  })

#define REPORT(name, body) \
  printf(name " %lld\n", (CHEAPEST_BATCH(body) - empty + CALLS / 2) / CALLS)

int main(int argc, char **argv) {
  const char *first = argc > 1 ? argv[1] : "PAPI_TOT_CYC";
  struct perf_event_attr attr = {.size = sizeof attr, .config = PERF_COUNT_HW_INSTRUCTIONS};
  outside = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
  long long empty = CHEAPEST_BATCH((void)0), values[2], cycles, before = retired();

  int set = PAPI_NULL;
  MUST(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT ? PAPI_OK : PAPI_EINVAL);
  MUST(PAPI_create_eventset(&set));
  MUST(argc > 1 ? PAPI_add_named_event(set, first) : PAPI_add_event(set, PAPI_TOT_CYC));
  MUST(PAPI_add_event(set, PAPI_TOT_INS));
  MUST(PAPI_start(set));
  MUST(PAPI_read(set, values));
  long long first_read = retired() - before;
  printf("init_to_first_read %lld\n", first_read);

  REPORT("read", MUST(PAPI_read(set, values)));
  MUST(values[1] > BATCHES * CALLS ? PAPI_OK : PAPI_ECLOST);
  REPORT("read_ts", MUST(PAPI_read_ts(set, values, &cycles)));
  REPORT("accum", MUST(PAPI_accum(set, values)));
  REPORT("reset", MUST(PAPI_reset(set)));
  MUST(PAPI_stop(set, values));
  REPORT("start_stop", MUST(PAPI_start(set)); MUST(PAPI_stop(set, values)));
  MUST(PAPI_start(set));
  MUST(PAPI_stop(set, values));
  printf("counted_in_empty_start_stop %lld\n", values[1]);

  char events[128];
  snprintf(events, sizeof events, "%s,PAPI_TOT_INS", first);
  setenv("PAPI_EVENTS", events, 1);
  REPORT("hl_region", MUST(PAPI_hl_region_begin("r")); MUST(PAPI_hl_region_end("r")));
  return 0;
}
