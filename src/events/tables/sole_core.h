/* Where all cores are alike, the name of their PMU, for less than listing every PMU costs. */
#ifndef TARE_EVENTS_SOLE_CORE_H
#define TARE_EVENTS_SOLE_CORE_H

/* NULL if there may be several core PMUs, or none. The name lasts as long as the process. */
const char *sole_core_name(void);

/* Says that a whole listing of sysfs had this core PMU and no other. */
void sole_core_note(const char *name);

#endif
