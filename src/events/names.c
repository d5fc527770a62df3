#include "events/names.h"

#include <stdlib.h>

#include "events/tables/cpu_choice.h"
#include "support/error.h"

enum { MAX_SUGGESTIONS = 8 };

int names_open(struct names **result, const char *absent_cpu, bool with_kernel) {
  struct names *names = *result = malloc(sizeof *names);
  if (!names) return fail_no_memory();
  *names = (struct names){.with_kernel = with_kernel, .suggestions_left = MAX_SUGGESTIONS};
  return names_choose_cpu(names, absent_cpu);
}

int names_choose_cpu(struct names *names, const char *absent_cpu) {
  struct span cpu = span_trim(span_of(absent_cpu ? absent_cpu : ""));
  if (!cpu.length) return 0;
  names->absent_cpu = arena_copy(&names->arena, cpu.text, cpu.length);
  return cpu_check_absent(names);
}

int names_check(const struct names *names) {
  return names->arena.exhausted ? fail_no_memory() : names->error;
}

const char *names_chosen_cpu(const struct names *names) {
  const char *cpu = names->absent_cpu ? names->absent_cpu : secure_getenv("TARE_CPU");
  return cpu && span_trim(span_of(cpu)).length ? cpu : NULL;
}

void names_close(struct names *names) {
  if (names) arena_free(&names->arena);
  free(names);
}
