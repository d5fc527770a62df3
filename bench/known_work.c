/* Work of known size, for verdicts.py.
 *
 *   known_work STEPS CALLS           CALLS times STEPS dependent multiplications
 *   known_work STEPS CALLS regions   the same, with each call in the region "step" */
#include <stdint.h>
#include <stdlib.h>
#include <tare/region.h>

static __attribute__((noinline)) uint64_t multiply(uint64_t value, long steps) {
  for (long step = 0; step < steps; step++) {
    value *= value | 3;
    __asm__ volatile("" : "+r"(value));
  }
  return value;
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  long steps = atol(argv[1]), calls = atol(argv[2]);
  uint64_t value = 1;
  for (long call = 0; call < calls; call++) {
    if (argc > 3) tare_region_begin("step");
    value = multiply(value, steps);
    if (argc > 3) tare_region_end("step");
  }
  return 0;
}
