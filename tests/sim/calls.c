#include "calls.h"

#include <tare/region.h>

int call_inline_read(struct tare_set *set, int64_t *values) {
  return tare_read(set, values);
}

int call_start(struct tare_set *set, __attribute__((unused)) int64_t *unused) {
  return tare_start(set);
}

int call_reset(struct tare_set *set, __attribute__((unused)) int64_t *unused) {
  return tare_reset(set);
}

int call_region_by_literal(__attribute__((unused)) struct tare_set *unused_set,
                           __attribute__((unused)) int64_t *unused) {
  int begun = tare_region_begin("literal");
  return begun | tare_region_end("literal");
}

int call_region_by_handle(struct tare_set *handle, __attribute__((unused)) int64_t *unused) {
  int entered = tare_region_enter((const struct tare_region *)handle);
  return entered | tare_region_leave((const struct tare_region *)handle);
}
