/* How a program comes by an area for its marks, and by slots in it. */
#ifndef TARE_SAMPLING_OWN_AREA_H
#define TARE_SAMPLING_OWN_AREA_H

#include "sampling/mark_ring.h"

struct own_area {
  struct mark_area area; /* before the set-up, the one that a forked child inherited, if any */
  uint64_t pid_namespace;
  bool ticks_are_cycles;
};

/* Joins the recorder that started the program. Failing that, it makes an area for a later one. */
bool own_area_set_up(struct own_area *own);

/* Gives the calling thread a free slot, if there is one. */
bool own_area_claim(const struct own_area *own, struct mark_ring *ring);

/* Lets the recorder free the slot once it has read it. */
void own_area_give_back(const struct own_area *own, struct mark_ring *ring);

#endif
