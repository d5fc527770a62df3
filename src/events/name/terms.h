/* From the terms between a PMU's slashes, as in cpu/event=0xc4,umask=1/, to the bits of an attr. */
#ifndef TARE_EVENTS_TERMS_H
#define TARE_EVENTS_TERMS_H

#include "events/name/builder.h"
#include "events/tables/vendor_table.h"

/* Aliases and the vendor's names may stand among the terms. */
enum resolution terms_encode(struct builder *builder, struct pmu *pmu, struct slice terms,
                             struct encoding *encoding);
enum resolution terms_encode_listed(struct builder *builder, struct pmu *pmu,
                                    const struct vendor_event *listed, struct encoding *encoding);

/* Gives an encoding what the vendor's list says besides the code: its scale, unit and errata. */
void terms_note_listed(struct builder *builder, const struct vendor_event *listed,
                       struct encoding *encoding);

/* Applies the terms of a named event, as in inst_retired.any/cmask=1/, to one of its encodings. */
enum resolution terms_amend(struct builder *builder, struct slice terms, struct encoding *encoding);

/* Takes the first. A comma in single quotes, as in name='a,b', ends no term. */
struct slice terms_take(struct slice *terms);

/* Both lists as one. Either may be empty. */
struct slice terms_joined(struct names *names, struct slice first, struct slice second);

bool terms_are_all_known(struct names *names, struct pmu *pmu, struct slice terms);
bool terms_has_alias(struct names *names, struct pmu *pmu, struct slice alias);

/* Whether some machine has such an alias, though this one does not. */
bool terms_alias_is_known(struct slice alias);

#endif
