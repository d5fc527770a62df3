/* The marks that marks.c hands on: first calls, slow calls, mistakes and dropped regions. */
#ifndef TARE_REGIONS_SLOW_MARKS_H
#define TARE_REGIONS_SLOW_MARKS_H

#include "regions/marker.h"

/* A begin whose name is not in the table. */
int begin_unseen(const char *name, bool is_handle);

/* A begin whose fast read failed. */
int open_slowly(struct marker *marker, struct node *node);

/* An end whose fast read is in marker->now, and one whose fast read failed. */
int end_after_read(const char *name, struct marker *marker);
int end_slowly(const char *name);

/* From marks.c: reads the counters into the node, and makes it current. */
int open_call(struct marker *marker, struct node *node, const char *address);

#endif
