/* A thread's call paths. */
#ifndef TARE_REGIONS_TREE_H
#define TARE_REGIONS_TREE_H

#include "regions/marker.h"

/* Gives the marker its top and its stand-in for dropped regions. False if memory ran out. */
bool tree_init(struct marker *marker);

/* Whether the limit on paths allows one with this name under the current one. */
bool tree_has_room(const struct marker *marker, uint64_t hash);

/* Adds a path under the current one, known by the name's hash. NULL if there is no room. */
struct node *tree_add(struct marker *marker, const char *name);

/* The same for a path that the thread only stands under. It may have the path already. */
struct node *tree_borrow(struct marker *marker, const char *name);

/* Counts an end that matched nothing. */
void tree_add_mistake(struct marker *marker, const char *name, uint64_t hash);

/* Drops every path, and keeps the top. */
void tree_prune(struct marker *marker);

void tree_free(struct marker *marker);

/* For a thread that is ending. Marks do not store this, which would make each one dearer. */
void tree_note_latest_calls(const struct marker *marker);

#endif
