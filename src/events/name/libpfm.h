/* The vendors' event names that libpfm4 knows. */
#ifndef TARE_EVENTS_LIBPFM_H
#define TARE_EVENTS_LIBPFM_H

#include "events/name/builder.h"
#include "events/name/name_visitor.h"
#include "events/tables/libpfm_loader.h"

/* [pmu::]EVENT[:UMASK...][:modifier...], with dots or one underscore for the colons. */
enum resolution libpfm_resolve(struct builder *builder, struct slice text,
                               const struct name_usage *usage);

/* Refuses an EVENT.UMASK that only other CPUs have. It is reported as not supported, and not as a
 * typing mistake. */
enum resolution libpfm_explain_absence(struct builder *builder, struct slice text,
                                       const struct name_usage *usage);

/* Visits each event and unit mask of the CPU's PMUs. Some of these names encode only with a further
 * mask or modifier. */
void libpfm_list(struct names *names, const struct name_visitor *visitor);

/* Its name for the CPU's core PMU, or "". */
const char *libpfm_core_name(struct names *names);

#endif
