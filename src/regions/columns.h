/* What a thread's regions count. */
#ifndef TARE_REGIONS_COLUMNS_H
#define TARE_REGIONS_COLUMNS_H

#include <tare/tare.h>

#include "regions/process.h"

/* Starts a set of the events that can be counted, and names the others once a process. With no such
 * event, the set only keeps time, or is NULL if even that fails. Returns the thread's record, on
 * the heap; NULL if memory ran out. */
struct thread_record *columns_open(struct process *process, struct tare_set **set);

#endif
