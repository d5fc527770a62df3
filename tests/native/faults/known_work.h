/* Work whose counts are known, and a record of how the library's answers compare. */
#ifndef TARE_TESTS_KNOWN_WORK_H
#define TARE_TESTS_KNOWN_WORK_H

#include <stdbool.h>
#include <stdint.h>

#include "scenarios.h"

enum { PAGES = 100 };

struct range {
  int64_t least, most;
};

/* Fills a field of an outcome, unless it has text already. */
void note(char *place, const char *text);

#define EXPECT(condition) ((condition) ? (void)0 : note(outcome->wrong, #condition))

void touch_pages(void);

/* Does some work, and returns what the list's first event must count for it. The room above is
 * for the library's first use of its pages in this child, and for the injector. */
struct range work(const char *events);

void check_exact(struct outcome *outcome, int64_t value, struct range range);

#endif
