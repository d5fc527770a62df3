#include "regions/names.h"

#include <stdlib.h>
#include <string.h>
#include <tare/region.h>

#include "support/error.h"
#include "support/text.h"

enum { BUCKETS = 4096, LONGEST_SLIP = 2 };

bool names_are_alike(const char *a, const char *b) {
  while (*a && text_lower(*a) == text_lower(*b)) a++, b++;
  size_t a_rest = strlen(a), b_rest = strlen(b);
  while (a_rest && b_rest && text_lower(a[a_rest - 1]) == text_lower(b[b_rest - 1]))
    a_rest--, b_rest--;
  return a_rest <= LONGEST_SLIP && b_rest <= LONGEST_SLIP;
}

/* A handle is a copy of the name that never changes or goes away, so its address stands for it. */
struct interned {
  struct interned *next;
  char name[];
};

const struct tare_region *tare_region_handle(const char *name) {
  static struct interned *buckets[BUCKETS];
  if (!name) return NULL;
  size_t length;
  struct interned **bucket =
                      &buckets[(name_hash(name, &length) * TABLE_MULTIPLIER >> 32) % BUCKETS],
                  *fresh = NULL;
  struct interned *first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
  do {
    for (const struct interned *known = first; known; known = known->next) {
      if (strcmp(known->name, name) != 0) continue;
      free(fresh);
      return (const struct tare_region *)known->name;
    }
    if (!fresh) fresh = malloc(sizeof *fresh + length + 1);
    if (!fresh) {
      fail_no_memory();
      return NULL;
    }
    memcpy(fresh->name, name, length + 1);
    fresh->next = first;
  } while (!__atomic_compare_exchange_n(bucket, &first, fresh, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE));
  return (const struct tare_region *)fresh->name;
}
