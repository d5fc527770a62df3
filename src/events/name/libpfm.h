/* The vendors' event names that libpfm4 knows. */
#ifndef TARE_EVENTS_LIBPFM_H
#define TARE_EVENTS_LIBPFM_H

#include "events/name/builder.h"
#include "events/name/name_visitor.h"
#include "events/tables/libpfm_loader.h"

/* [pmu::]EVENT[:UMASK...][:modifier...], with dots or one underscore for the colons. */
enum resolution libpfm_resolve(struct builder *builder, struct span text,
                               const struct name_usage *usage);

/* Refuses an EVENT.UMASK that only other CPUs have as not supported, since it is no slip. */
enum resolution libpfm_explain_absence(struct builder *builder, struct span text,
                                       const struct name_usage *usage);

/* Visits each event and unit mask of the CPU's PMUs. Some need more to be said before they encode.
 */
void libpfm_list(struct names *names, const struct name_visitor *visitor);

/* Its name for the CPU's core PMU, or "". */
const char *libpfm_core_name(struct names *names);

#endif
