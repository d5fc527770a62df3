/* Work that is done once, and tried again for as long as it fails. */
#ifndef TARE_PAPI_ONCE_H
#define TARE_PAPI_ONCE_H

#include <sys/types.h>

/* Starts as zero. */
struct once {
  pid_t state;
};

/* Runs `work`, one thread at a time, unless it has already returned PAPI_OK. A fork does not wait
 * for it. So a child may run it again, over what another thread had left half done. */
int once_run(struct once *once, int (*work)(void));

#endif
