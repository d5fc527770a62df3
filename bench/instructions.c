/* Prints the instructions, user and kernel, that each call retires for "cycles,instructions".
 *
 * They are counted outside the library. A figure is the cheapest of several batches, which no
 * interrupt fell in, less an empty loop. It includes the call and the check of its result. */
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "bench.h"

enum { BATCHES = 9, CALLS = 200, MOST_VALUES = 3, NO_LIMIT = 0 };

static const char events[] = "cycles,instructions";
static int yardstick;
static bool limit_missed;

static uint64_t retired(void) {
  uint64_t count;
  must_read(yardstick, &count, sizeof count);
  return count;
}

/* Defines a function that gives the instructions in a batch. Each has its own registers, so the
 * figure for one call does not depend on the code around another. */
#define BATCH(name, body)                                                                        \
  __attribute__((noinline)) static uint64_t name(struct tare_set *set, int64_t *values) {        \
    uint64_t before = retired();                                                                 \
    for (int call = 0; call < CALLS; call++) {                                                   \
      body;                                                                                      \
      __asm__ volatile("" : "+r"(set), "+r"(values) : : "memory"); /* nothing leaves the loop */ \
    }                                                                                            \
    return retired() - before;                                                                   \
  }

BATCH(nothing, (void)0)
BATCH(inline_read, must(tare_read(set, values)))
BATCH(exported_read, must((tare_read)(set, values)))
BATCH(reset, must(tare_reset(set)))
BATCH(accumulate, must(tare_accumulate(set, values)))
BATCH(start_stop, must(tare_start(set)); must(tare_stop(set, values)))

typedef uint64_t batch_function(struct tare_set *set, int64_t *values);

static double cheapest(batch_function *batch, struct tare_set *set) {
  uint64_t least = UINT64_MAX;
  for (int i = 0; i < BATCHES; i++) {
    int64_t values[MOST_VALUES] = {0};
    uint64_t spent = batch(set, values);
    if (spent < least) least = spent;
    if (batch != nothing && batch != reset && values[1] <= 0) {
      fputs("the counts do not advance\n", stderr);
      exit(2);
    }
  }
  return (double)least / CALLS;
}

static long long per_call(batch_function *batch, struct tare_set *set) {
  return (long long)(cheapest(batch, set) - cheapest(nothing, set) + 0.5);
}

static void report(const char *name, long long instructions, long long limit) {
  printf("%-28s %8lld", name, instructions);
  if (limit != NO_LIMIT) printf("  at most %lld%s", limit, instructions > limit ? "  MISSED" : "");
  putchar('\n');
  if (limit != NO_LIMIT && instructions > limit) limit_missed = true;
}

static long long counted_in_empty_start_stop(struct tare_set *set) {
  int64_t least = INT64_MAX, values[2];
  for (int i = 0; i < BATCHES; i++) {
    must(tare_start(set));
    must(tare_stop(set, values));
    if (values[1] < least) least = values[1];
  }
  return least;
}

static long long read_with(const char *list, uint64_t flags) {
  struct tare_set *set;
  must(tare_open(&set, list, &(struct tare_options){sizeof(struct tare_options), .flags = flags}));
  must(tare_start(set));
  long long instructions = per_call(inline_read, set);
  tare_close(set);
  return instructions;
}

int main(void) {
  yardstick = open_bare((struct perf_event_attr){.config = PERF_COUNT_HW_INSTRUCTIONS}, -1);
  if (yardstick < 0) {
    printf("skipped: cannot count user and kernel instructions here (%s).\n", strerror(errno));
    puts("Run this on the emulated machine: see `tools/guest --help`.");
    return 0;
  }

  struct tare_set *set;
  int64_t values[2];
  uint64_t before = retired();
  must(open_set(&set, events, TARE_REQUIRE_FAST));
  must(tare_start(set));
  must(tare_read(set, values));
  long long first_read = (long long)(retired() - before);

  report("read", per_call(inline_read, set), 48);
  report("read_exported", per_call(exported_read, set), NO_LIMIT);
  report("reset", per_call(reset, set), 90);
  report("accumulate", per_call(accumulate, set), 90);
  must(tare_stop(set, NULL));
  report("start_stop", per_call(start_stop, set), 170);
  report("counted_in_empty_start_stop", counted_in_empty_start_stop(set), NO_LIMIT);
  tare_close(set);
  report("read_fenced", read_with(events, TARE_REQUIRE_FAST | TARE_FENCED), NO_LIMIT);
  report("read_syscall", read_with(events, TARE_SYSCALL_READS), NO_LIMIT);
  report("read_with_sum", read_with("cycles,s = cycles + instructions", 0), NO_LIMIT);
  report("read_with_missing", read_with("cycles,instructions,no-such-event", TARE_ALLOW_MISSING),
         NO_LIMIT);
  report("read_with_ratio", read_with("cycles,instructions,ipc", 0), NO_LIMIT);
  report("read_with_elapsed", read_with("cycles,instructions,duration_time", 0), NO_LIMIT);
  report("open_to_first_read", first_read, 400000);
  return limit_missed ? 1 : 0;
}
