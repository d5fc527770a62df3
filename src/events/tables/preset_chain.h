/* Which sections apply to a CPU, and in what order. */
#ifndef TARE_EVENTS_PRESET_CHAIN_H
#define TARE_EVENTS_PRESET_CHAIN_H

#include "events/tables/presets.h"

/* Never NULL, though it may be empty. */
const struct chain *presets_chain(struct names *names, unsigned core_type);

/* The id of the chain's CPU, or the name that was chosen. */
const char *chain_cpu(struct names *names, const struct chain *chain);

/* This machine's CPU as tare_query.cpu takes it, or "" if its types of core are different models.
 */
void presets_identify_cpu(char text[CPU_TEXT_SIZE]);

/* The vendor whose encodings apply: of the chosen CPU if there is one, else of this machine. */
struct slice presets_vendor(struct names *names);

#endif
