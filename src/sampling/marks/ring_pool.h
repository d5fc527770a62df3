/* Rings that outlast their threads, so that a new thread needs no mapping of its own.
 *
 * A thread does not announce its end, since a destructor would cost more than all of a short
 * thread's marks. But libc gives a new thread the memory of an ended one. So a thread that finds a
 * ring listed under its own address knows that the ring is free. Nothing here takes a lock. */
#ifndef TARE_SAMPLING_MARKS_RING_POOL_H
#define TARE_SAMPLING_MARKS_RING_POOL_H

#include "sampling/marks/ring.h"

/* Gives the calling thread the ring of an ended thread, or a zeroed one, and says what the calling
 * thread's id is. NULL if the pool is full. */
struct mark_ring *ring_pool_take(pid_t *tid);

/* For a forked child, whose parent still owns the rings. */
void ring_pool_forget(void);

#endif
