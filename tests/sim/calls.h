/* The calls on a set under one signature, for stepping, and optimised as in a user's program. */
#ifndef TARE_TESTS_SIM_CALLS_H
#define TARE_TESTS_SIM_CALLS_H

#include <tare/tare.h>

#ifdef __cplusplus
extern "C" {
#endif

int call_inline_read(struct tare_set *set, int64_t *values);
int call_start(struct tare_set *set, int64_t *unused);
int call_reset(struct tare_set *set, int64_t *unused);
/* An empty region. The handle stands in the set's place. */
int call_region_by_literal(struct tare_set *unused_set, int64_t *unused);
int call_region_by_handle(struct tare_set *handle, int64_t *unused);

#ifdef __cplusplus
}
#endif

#endif
