/* How a program gets an area for its marks, and slots in it. */
#ifndef TARE_SAMPLING_MARKS_OWN_AREA_H
#define TARE_SAMPLING_MARKS_OWN_AREA_H

#include "kernel/ticks.h"
#include "sampling/marks/ring.h"

struct own_area {
  const uint32_t *recording_word; /* every mark tests it; usually the area's `recording` */
  struct mark_area area; /* before the set-up, the one that a forked child inherited, if any */
  uint64_t pid_namespace;
  bool ticks_are_cycles;
  bool has_counted; /* some thread has, for its requests */
};

static inline uint64_t own_area_ticks(const struct own_area *own) {
  return own->ticks_are_cycles ? arch_cycles() : ticks_clock_ns();
}

/* Joins the recorder that started the program. Failing that, it makes an area for a later one. */
bool own_area_set_up(struct own_area *own);

/* Gives the calling thread a free slot, if there is one. */
bool own_area_claim(const struct own_area *own, struct mark_ring *ring);

/* Lets the recorder free the slot once it has read it. */
void own_area_give_back(const struct own_area *own, struct mark_ring *ring);

/* Ends the recording if its recorder has died. */
void own_area_end_if_abandoned(const struct own_area *own);

#endif
