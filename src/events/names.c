#include "events/names.h"

#include <stdlib.h>

#include "support/error.h"

enum { MAX_SUGGESTIONS = 8 };

int names_open(struct names **result, bool with_kernel) {
  struct names *names = *result = malloc(sizeof *names);
  if (!names) return fail_no_memory();
  *names = (struct names){.with_kernel = with_kernel, .suggestions_left = MAX_SUGGESTIONS};
  return 0;
}

int names_check(const struct names *names) {
  return names->arena.exhausted ? fail_no_memory() : names->error;
}

const char *names_chosen_cpu(const struct names *names) {
  const char *cpu = names->absent_cpu ? names->absent_cpu : secure_getenv("TARE_CPU");
  return cpu && slice_trim(slice_of(cpu)).length ? cpu : NULL;
}

void names_close(struct names *names) {
  if (names) arena_free(&names->arena);
  free(names);
}
