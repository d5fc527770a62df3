/* Fails a chosen one of a process's system calls or allocations, those inside libc too. */
#ifndef TARE_TESTS_INJECTOR_H
#define TARE_TESTS_INJECTOR_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum fault_kind { FAULT_SYSCALL, FAULT_ALLOCATION };

struct fault {
  enum fault_kind kind;
  long at;        /* which one fails, from 1; 0 for none */
  bool lasting;   /* whether all later ones fail too */
  int error;      /* of a system call */
  int most_alike; /* how many system calls of one number count; the rest are a loop's repeats */
};

/* Why faults cannot be injected in this build, or NULL. */
const char *injector_obstacle(void);

/* For a child process, as it cannot be undone. */
bool injector_install(struct fault fault);

/* Only what happens while it is armed is counted or fails. Returns whether it was armed. */
bool injector_arm(bool armed);

long injector_chances(void);

/* Whether the fault is EPERM, which the library cannot tell from a sandbox's true answer. */
bool injector_refuses(void);

/* Equal whenever the same blocks are allocated. */
long injector_heap(void);

#ifdef __cplusplus
}
#endif

#endif
