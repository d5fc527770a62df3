/* libFuzzer's way in to one of the checks, which CHECK names. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "checks.h"

#ifndef CHECK
#define CHECK check_names
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *fault = CHECK((const char *)data, size);
  if (!fault) return 0;
  fprintf(stderr, "%s\n", fault);
  abort();
}
