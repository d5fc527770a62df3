/* How many of the program's descriptors the library may take, and which numbers. */
#ifndef TARE_KERNEL_DESCRIPTOR_SHARE_H
#define TARE_KERNEL_DESCRIPTOR_SHARE_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

/* How much of `ulimit -n` the library may hold, in quarters, once the new descriptor is open. */
enum descriptor_share {
  SHARE_OPTIONAL = 1, /* it only makes reads faster */
  SHARE_REGIONS = 2,  /* the thread can go on without counts */
  SHARE_THREAD = 3,   /* a set on the calling thread */
  SHARE_WIDE = 4      /* the program asked for other threads or for CPUs, however many */
};

/* Holds the calling thread's opens to a share. Returns the earlier one, to be put back. */
enum descriptor_share share_restrict(enum descriptor_share most);

struct grant {
  enum descriptor_share share;
  int limit;
};

/* Sets one descriptor aside, before an event is opened. False if the share is used up. */
bool share_reserve(struct grant *grant, const struct perf_event_attr *attr, pid_t pid, int cpu);
void share_cancel(void);

/* Takes over the event's descriptor, and returns its claimed number. Otherwise it closes it, ends
 * the reservation, and returns a negative errno. */
int share_place(const struct grant *grant, int fd);

/* Takes a number from share_place(). Async-signal-safe. */
void share_release(int fd);

/* How many descriptors the library's events hold. */
int share_held(void);

/* Takes over a file's descriptor, or open()'s -1, and moves it if it has a closed standard stream's
 * number. Returns the descriptor, or a negative errno. */
int descriptor_off_streams(int fd);

#endif
