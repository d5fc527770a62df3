/* Advice on an unknown name takes a pass over every known one, and nearly all that a fuzzer makes
 * up is unknown. The linker sends those passes here, where one name in many gets the real thing.
 * The choice follows from the name, so a failing input fails again. */
#include "events/name/libpfm.h"
#include "events/name/nearest.h"

enum { ONE_IN = 61 };

__typeof__(nearest_names) __real_nearest_names, __wrap_nearest_names;
__typeof__(libpfm_explain_absence) __real_libpfm_explain_absence, __wrap_libpfm_explain_absence;

/* Untraced, or the fuzzer would learn to be chosen. */
__attribute__((no_sanitize("coverage"))) static bool is_chosen(struct slice name) {
  unsigned hash = 1;
  for (size_t i = 0; i < name.length; i++) hash = hash * 31 + (unsigned char)name.text[i];
  return hash % ONE_IN == 0;
}

size_t __wrap_nearest_names(struct names *names, struct slice typed,
                            const char *nearest[MAX_NEAREST]) {
  return is_chosen(typed) ? __real_nearest_names(names, typed, nearest) : 0;
}

enum resolution __wrap_libpfm_explain_absence(struct builder *builder, struct slice text,
                                              const struct name_usage *usage) {
  return is_chosen(text) ? __real_libpfm_explain_absence(builder, text, usage) : NOT_FOUND;
}
