/* Finds a name's definition in the sections. */
#ifndef TARE_EVENTS_PRESET_LOOKUP_H
#define TARE_EVENTS_PRESET_LOOKUP_H

#include "events/tables/presets.h"

/* These kinds of statement have a namespace each. Events, formulas and absences share one. */
enum lookup { LOOKUP_VALUE, LOOKUP_DESCRIPTION, LOOKUP_GROUP };

/* Reads the section's definitions, once. */
const struct section *presets_index(struct names *names, struct section *section);

const struct definition *presets_find(struct names *names, unsigned core_type, enum lookup lookup,
                                      struct slice name);

/* The first core type's that has one. */
const struct definition *presets_find_on_any_type(struct names *names, enum lookup lookup,
                                                  struct slice name);

/* In our own section for any CPU, which another may override. */
const struct definition *presets_find_general(struct names *names, struct slice name);

/* False if either is NULL. */
bool definitions_agree(const struct definition *a, const struct definition *b);

/* A definition or description of the name for whatever CPU. */
const struct definition *presets_find_anywhere(struct names *names, struct slice name);

/* "file:line". */
const char *definition_place(struct names *names, const struct definition *definition);

/* A group's metrics, with commas between. */
const char *definition_members(struct names *names, const struct definition *group);

/* The enum tare_kind of what a statement defines or describes. */
int definition_kind(const struct statement *statement);

#endif
