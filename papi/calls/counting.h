/* The counting calls for any set in any state. counting_fast.c falls back on them. */
#ifndef TARE_PAPI_COUNTING_H
#define TARE_PAPI_COUNTING_H

#include <tare/tare.h>

int general_start(int handle);
int general_read(int handle, long long *values);
int general_accum(int handle, long long *values);
int general_reset(int handle);
int general_stop(int handle, long long *values);

/* Turns libtare's result for a set's values into PAPI's. */
int judge_result(int result);

/* The same after a read or a stop, when the counters can still be asked about those values. */
int judge_values(struct tare_set *counters, int result);

#endif
