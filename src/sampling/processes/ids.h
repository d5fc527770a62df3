/* What /proc says of other processes' ids, here and in their own pid namespaces. */
#ifndef TARE_SAMPLING_PROCESSES_IDS_H
#define TARE_SAMPLING_PROCESSES_IDS_H

#include "sampling/processes/family.h"

bool process_has_ended(pid_t pid);

/* 0 if it has none in this namespace, and -1 if it has ended. */
pid_t process_parent(pid_t pid);

/* 0 if it is unknown. */
uint64_t process_pid_namespace(pid_t pid);

/* The member that calls itself `inner` in another namespace, or 0. */
pid_t process_translate(const struct family *family, uint64_t pid_namespace, pid_t inner);

/* Spares a search the threads that earlier ones have read. Start it zeroed. */
struct known_threads {
  struct known_thread *table;
};

/* The thread of a process that calls itself `inner`, or 0. */
pid_t thread_translate(struct known_threads *known, pid_t pid, pid_t inner);

void known_threads_free(struct known_threads *known);

#endif
