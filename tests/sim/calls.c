#include "calls.h"

int call_inline_read(struct tare_set *set, int64_t *values) {
  return tare_read(set, values);
}

int call_start(struct tare_set *set, __attribute__((unused)) int64_t *unused) {
  return tare_start(set);
}

int call_reset(struct tare_set *set, __attribute__((unused)) int64_t *unused) {
  return tare_reset(set);
}
