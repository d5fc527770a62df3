/* A recorder's view of one area: it finds new slots, reads them, and frees those that are over. */
#ifndef TARE_SAMPLING_WATCHED_AREA_H
#define TARE_SAMPLING_WATCHED_AREA_H

#include "sampling/slot_reader.h"

struct watched_area {
  struct mark_area area;
  struct area_origin origin;
  struct watched_slot *slots;
  size_t slot_count, slot_capacity;
  size_t live_count, live_after_sweep;
  uint64_t unplaced;
  uint32_t processes;
  uint32_t reading_cost; /* in plain readings of a thread's usage */
  uint32_t counting;     /* the id under which its threads were asked to count, or 0 */
  uint32_t causes;       /* of missing counts that have become notes */
};

/* Passes over what is there from before this recording. */
void watched_area_skip(struct watched_area *area, struct mark_intake *intake);

/* Returns the number of new slots. `exits` holds threads that have lately ended, each at its id
 * modulo the table's size. It is only a hint, which lets their slots be freed sooner. */
enum { RECENT_EXITS = 256 };
size_t watched_area_drain(struct watched_area *area, struct mark_intake *intake, pid_t *exits);

void watched_area_close(struct watched_area *area);

#endif
