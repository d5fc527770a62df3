/* Work that is done once, and tried again for as long as it fails. */
#ifndef TARE_PAPI_ONCE_H
#define TARE_PAPI_ONCE_H

#include <sys/types.h>

/* Starts as zero. */
struct once {
  pid_t state;
};

/* Returns PAPI_OK if `work` ever has, and otherwise runs it, one thread at a time. No lock is held
 * that a fork waits for, so a child may run it again over what another thread left half done. */
int once_run(struct once *once, int (*work)(void));

#endif
