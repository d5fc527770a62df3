/* Events that are written as pmu/terms/ or as an alias, on each PMU that they are for. */
#ifndef TARE_EVENTS_SYSFS_H
#define TARE_EVENTS_SYSFS_H

#include "events/name/builder.h"
#include "events/tables/vendor_table.h"

/* "cpu" stands for each core PMU, and "uncore_imc" for all of that family, summed. A glob
 * stands for those that it matches. NOT_FOUND if the name is no PMU's. */
enum resolution sysfs_resolve(struct builder *builder, struct slice name, struct slice terms,
                              const struct name_usage *usage);

/* An alias with no PMU before it, such as energy-pkg. */
enum resolution sysfs_resolve_alias(struct builder *builder, struct slice alias,
                                    const struct name_usage *usage);

/* An event from the vendor's list, on one PMU. `parts` is as for add_count(). */
enum resolution sysfs_add_listed(struct builder *builder, struct pmu *pmu,
                                 const struct vendor_event *listed, const struct name_usage *usage,
                                 unsigned *parts);

/* The same for an uncore event whose PMU is not here. */
enum resolution sysfs_add_listed_elsewhere(struct builder *builder,
                                           const struct vendor_event *listed,
                                           const struct name_usage *usage);

#endif
