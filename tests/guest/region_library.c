/* Built twice: as the library that holds the literal, and as the one that passes it on. */
#include "region_loops.h"

const char *inner_literal(void);

#ifdef IS_INNER
const char *inner_literal(void) {
  return "a literal in a shared library";
}
#else
const char *library_literal(void) {
  return inner_literal();
}
#endif
