/* The context in which one list of names is looked up: what has been learnt about the machine so
 * far. Each part is found when a name first needs it. No two lists share one, so nothing is locked
 * and nothing goes stale. */
#ifndef TARE_EVENTS_NAMES_H
#define TARE_EVENTS_NAMES_H

#include "support/arena.h"
#include "support/slice.h"

enum { MAX_CORE_TYPES = 4 };

struct names {
  struct arena arena;
  const char *absent_cpu;    /* the model to encode for, or NULL for this machine */
  bool with_kernel;          /* an event with neither :u nor :k counts kernel mode too */
  bool without_users_files;  /* TARE_PRESETS is not read */
  unsigned suggestions_left; /* each takes a pass over every name, so a list gets only a few */
  int error;                 /* from fail(): a fault that no single name is to blame for */
  struct pmu **pmus;         /* all that sysfs has */
  size_t pmu_count;
  struct pmu *cores[MAX_CORE_TYPES];
  unsigned core_count;
  bool is_hybrid; /* an event must say which core PMU it is for */
  struct presets *presets;
  struct slice *unpacked;  /* the files of the vendors' lists that have been needed */
  const char *tracepoints; /* their list, once it has been read */
};

/* Returns 0 or fail(). */
int names_open(struct names **result, bool with_kernel);

/* The fault, if any, that has made the lookups so far void. Returns 0 or fail(). */
int names_check(const struct names *names);

/* The absent CPU, or TARE_CPU, or NULL. */
const char *names_chosen_cpu(const struct names *names);

void names_close(struct names *names);

#endif
