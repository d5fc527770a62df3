/* Expands presets, metrics and vendor events into programs. */
#ifndef TARE_EVENTS_DEFINITIONS_H
#define TARE_EVENTS_DEFINITIONS_H

#include "events/name/builder.h"
#include "events/tables/preset_file.h"

/* A name that a preset file defines for this CPU. */
enum resolution definition_resolve(struct builder *builder, struct slice name,
                                   const struct name_usage *usage);

/* Refuses a name that the files know, but not for this CPU. */
enum resolution definition_explain_absence(struct builder *builder, struct slice name,
                                           const struct name_usage *usage);

enum resolution formula_compile(struct builder *builder, struct slice text,
                                const struct name_usage *usage);

#endif
