/* What /proc/PID/stat says of a process. */
#ifndef TARE_SAMPLING_PROCESSES_FACTS_H
#define TARE_SAMPLING_PROCESSES_FACTS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_facts {
  pid_t parent;
  uint64_t reaped_ns;    /* the CPU time of the children that it has waited for */
  uint64_t birth;        /* never 0 */
  bool ignores_children; /* so their time is never added to that */
};

bool process_read_facts(pid_t pid, struct process_facts *facts);

/* False if /proc is missing, or numbers the processes as another pid namespace does. */
bool proc_has_our_ids(void);

#endif
