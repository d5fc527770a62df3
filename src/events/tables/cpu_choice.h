/* Which CPU is meant, this one or a chosen one, and which section and list are for it. */
#ifndef TARE_EVENTS_CPU_CHOICE_H
#define TARE_EVENTS_CPU_CHOICE_H

#include "events/tables/presets.h"
#include "events/tables/vendor_table.h"

/* A NULL core stands for any type, here and below. */
struct wanted_cpu cpu_wanted(struct names *names, const struct pmu *core);

/* A model that the section matches and that has a list: one called `name`, if there is one. */
struct wanted_cpu cpu_of_section(const struct section *section, struct slice name);

/* The best of the users' sections, or of ours. */
struct section *cpu_section(const struct presets *presets, const struct wanted_cpu *wanted,
                            const struct pmu *core, bool users);

/* NULL if no list is for the model. */
const struct vendor_list *cpu_list(const struct wanted_cpu *wanted, const struct pmu *core);

bool section_suits(const struct section *section, const struct pmu *core);

/* Gives the core PMUs of the absent CPU, if it is a hybrid, and returns their number. */
unsigned cpu_core_types(struct names *names, const char *types[MAX_CORE_TYPES]);

/* Makes the names those of an absent CPU, before any lookup. NULL or a blank name leaves this
 * machine. Returns 0, or fail() if the CPU has neither a section nor a list. */
int cpu_choose(struct names *names, const char *absent_cpu);

#endif
