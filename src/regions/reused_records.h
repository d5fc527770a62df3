/* Lets new threads reuse the records of ended ones, so that the file does not grow with every
 * thread.
 *
 * The first threads to end keep their records. Past a limit, a new thread takes over those of an
 * ended thread, and adds to their totals. Nothing is moved, so the file is whole at all times. */
#ifndef TARE_REGIONS_REUSED_RECORDS_H
#define TARE_REGIONS_REUSED_RECORDS_H

#include "regions/marker.h"

struct saved_record {
  void *record;
  uint64_t offset;
};

/* Gives the marker a thread record in the file, if it can: an ended thread's, or a new one. */
void reused_records_enter(struct marker *marker);

/* For a thread that ends. */
void reused_records_leave(struct marker *marker);

/* The path or mistake of this name under the current path, if an earlier thread left one. */
const struct saved_record *reused_records_find(const struct marker *marker, enum record_type type,
                                               uint64_t hash);

/* Keeps a new record under the current path for later threads. */
void reused_records_add(struct marker *marker, enum record_type type, uint64_t hash,
                        struct saved_record saved);

#endif
