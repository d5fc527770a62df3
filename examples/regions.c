/* Marks the parts of a small program. Run it with `tare run -- ./regions`. */
#include <stdio.h>
#include <stdlib.h>
#include <tare/region.h>

enum { COUNT = 200000, ROUNDS = 3, SEARCHES = 1000 };

static int compare(const void *a, const void *b) {
  int left = *(const int *)a, right = *(const int *)b;
  return (left > right) - (left < right);
}

static void fill(int *numbers, unsigned seed) {
  for (int i = 0; i < COUNT; i++) {
    seed = seed * 1664525 + 1013904223;
    numbers[i] = (int)(seed >> 12);
  }
}

int main(void) {
  int *numbers = malloc(COUNT * sizeof *numbers), found = 0;
  if (!numbers) return 1;
  /* A handle saves looking the name up in a hot loop. */
  const struct tare_region *search = tare_region_handle("search");

  for (unsigned round = 0; round < ROUNDS; round++) {
    tare_region_begin("round");

    tare_region_begin("fill");
    fill(numbers, round);
    tare_region_end("fill");

    tare_region_begin("sort");
    qsort(numbers, COUNT, sizeof *numbers, compare);
    tare_region_end("sort");

    for (int key = 0; key < SEARCHES; key++) {
      tare_region_enter(search);
      found += bsearch(&key, numbers, COUNT, sizeof *numbers, compare) != NULL;
      tare_region_leave(search);
    }

    tare_region_end("round");
  }
  printf("found %d of %d keys\n", found, ROUNDS * SEARCHES);
  free(numbers);
  return 0;
}
