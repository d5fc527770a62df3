/* The memory of a set and its hot part. */
#ifndef TARE_COUNTERS_MEMORY_H
#define TARE_COUNTERS_MEMORY_H

#include "counters/set.h"

/* Gives a new set that is otherwise zeroed, with room for so many slots. Returns 0 or fail(). */
int memory_take(size_t slot_count, struct counter_set **result);

/* In a forked child too. */
void memory_give_back(struct counter_set *set);

#endif
