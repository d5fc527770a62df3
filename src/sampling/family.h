/* The processes that a sampler follows, and what /proc says of them. */
#ifndef TARE_SAMPLING_FAMILY_H
#define TARE_SAMPLING_FAMILY_H

#include "kernel/targets.h"
#include "sampling/sink.h"

struct member {
  pid_t pid;
  bool has_marks;                /* so there is no need to search it for an area */
  uint64_t next_search, backoff; /* in nanoseconds */
};

struct family {
  struct member *members;
  size_t count, capacity;
  pid_t only_thread; /* if the sampler is for one thread of this process */
};

struct member *family_find(const struct family *family, pid_t pid);

/* Returns 0 or fail(). */
int family_add(struct family *family, pid_t pid);

void family_forget_ended(struct family *family);

/* Lists the members' threads, and takes in the children that /proc shows. Returns 0 or fail(). */
int family_threads(struct family *family, struct targets *threads);

/* Gives the members' executable mappings and their threads' names, as of `time`. */
void family_describe(const struct family *family, uint64_t time, struct sink *sink);

/* Finds the member's thread that calls itself `*tid` in another pid namespace. */
bool family_translate(const struct family *family, uint64_t pid_namespace, pid_t *pid, pid_t *tid);

void family_free(struct family *family);

#endif
