/* Loops around the library's calls, in C so that they are compiled at -O2 like a user's code. */
#ifndef TARE_TESTS_CALL_LOOPS_H
#define TARE_TESTS_CALL_LOOPS_H

#include <tare/tare.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each checks every result, and returns 0 if none was an error. */
typedef int call_loop(struct tare_set *set, int64_t *values, int calls);
call_loop loop_of_nothing, loop_of_reads, loop_of_exported_reads, loop_of_resets,
    loop_of_accumulates, loop_of_starts_and_stops;

#ifdef __cplusplus
}
#endif

#endif
