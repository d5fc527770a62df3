/* Finds the name of the core PMU on a CPU whose cores are alike. That is cheaper than listing every
 * PMU. */
#ifndef TARE_EVENTS_SOLE_CORE_H
#define TARE_EVENTS_SOLE_CORE_H

/* NULL if there may be several core PMUs, or none. The name lasts as long as the process. */
const char *sole_core_name(void);

/* Says that a whole listing of sysfs had this core PMU and no other. */
void sole_core_note(const char *name);

#endif
