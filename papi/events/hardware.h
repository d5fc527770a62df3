/* The machine's facts, gathered when they are first asked for. */
#ifndef TARE_PAPI_HARDWARE_H
#define TARE_PAPI_HARDWARE_H

#include <papi.h>
#include <tare/machine.h>

/* These return PAPI_OK or refuse. What they give lasts. */
int hardware_machine(const struct tare_machine **machine);
int hardware_info(const PAPI_hw_info_t **info);

/* The NUMA node of a CPU: 0 where the kernel shows none. */
int hardware_node_of(int cpu);

#endif
