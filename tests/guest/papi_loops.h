/* Loops around the drop-in's calls, in C so that they are compiled at -O2 like a user's code. */
#ifndef TARE_TESTS_PAPI_LOOPS_H
#define TARE_TESTS_PAPI_LOOPS_H

#ifdef __cplusplus
extern "C" {
#endif

/* Each checks every result, and returns 0 if all were PAPI_OK. */
typedef int papi_loop(int set, long long *values, int calls);
papi_loop papi_loop_of_nothing, papi_loop_of_reads, papi_loop_of_starts_and_stops,
    papi_loop_of_regions;

#ifdef __cplusplus
}
#endif

#endif
