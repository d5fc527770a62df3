/* Events written as pmu/term=value,alias/, which sysfs gives a meaning. */
#ifndef TARE_EVENTS_TERMS_H
#define TARE_EVENTS_TERMS_H

#include "events/builder.h"
#include "events/tables/vendor_table.h"

/* "cpu" stands for each core PMU, and "uncore_imc" for all of that family, summed. A glob
 * stands for those that it matches. NOT_FOUND if the name is no PMU's. */
enum resolution terms_resolve(struct builder *builder, struct span name, struct span terms,
                              const struct usage *usage);

/* Applies the terms of a named event, as in inst_retired.any/cmask=1/, to one of its encodings. */
enum resolution terms_amend(struct builder *builder, struct span terms, struct encoding *encoding);

/* Both lists as one. Either may be empty. */
struct span terms_joined(struct names *names, struct span first, struct span second);

/* An alias with no PMU before it, such as energy-pkg. */
enum resolution terms_resolve_alias(struct builder *builder, struct span alias,
                                    const struct usage *usage);

/* An event from the vendor's list, on one PMU. `parts` is as for add_count(). */
enum resolution terms_add_listed(struct builder *builder, struct pmu *pmu,
                                 const struct vendor_event *listed, const struct usage *usage,
                                 unsigned *parts);

/* The same for an uncore event whose PMU is not here. */
enum resolution terms_add_listed_elsewhere(struct builder *builder,
                                           const struct vendor_event *listed,
                                           const struct usage *usage);

/* Whether some machine has such an alias, though this one does not. */
bool terms_alias_is_known(struct span alias);

/* Marks the raw core events that need special handling. */
void terms_classify(struct names *names, struct encoding *encoding);

/* Refuses a common event that an Arm core lacks. The kernel would open it, and count zero. */
enum resolution terms_check_implemented(struct builder *builder, const struct encoding *encoding);

#endif
