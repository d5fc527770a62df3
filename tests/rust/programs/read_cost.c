/* Prints what a read costs in instructions, measured as instructions.rs does. */
#include <stdio.h>
#include <tare/tare.h>

enum { CALLS = 200 };

__attribute__((noinline)) static int reads(struct tare_set *set) {
  int64_t values[2];
  for (int call = 0; call < CALLS; call++) {
    if (tare_read(set, values) != 0) return -1;
    __asm__ volatile("" : : "r"(values[0]), "r"(values[1]) : "memory");
  }
  return 0;
}

static int print_cost(const char *events) {
  struct tare_set *set;
  if (tare_open(&set, events, NULL) != 0) return 1;
  int64_t least = INT64_MAX, values[2];
  for (int tries = 0; tries < 15; tries++) {
    if (tare_start(set) || reads(set) || tare_stop(set, values)) return 1;
    if (values[1] < least) least = values[1];
  }
  printf("c-read %lld\n", (long long)(least / CALLS));
  return tare_close(set);
}

int main(void) {
  return print_cost("cycles,instructions") || print_cost("s = cycles + instructions,instructions");
}
