/* The machine's facts, gathered when they are first asked for. */
#ifndef TARE_PAPI_HARDWARE_H
#define TARE_PAPI_HARDWARE_H

#include <tare/machine.h>

/* NULL if memory ran out. */
const struct tare_machine *hardware_machine(void);

/* The NUMA node of a CPU: 0 where the kernel shows none. */
int hardware_node_of(int cpu);

#endif
