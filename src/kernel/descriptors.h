/* Keeps track of which descriptors are the library's events.
 *
 * A program may close descriptors that it did not open, and then get the same numbers for its own
 * files. So the library claims each event's number, and notes the kernel's id for the event. The
 * claim lasts until the library lets the event go, and no two events claim the same number. */
#ifndef TARE_KERNEL_DESCRIPTORS_H
#define TARE_KERNEL_DESCRIPTORS_H

#include <stdbool.h>

/* Claims a number for a new event, from `lowest` up. Returns `fd`, a copy of it, or a negative
 * errno. In the last two cases the caller closes `fd`. */
int descriptor_claim(int fd, int lowest);

/* Async-signal-safe. */
bool descriptor_is_claimed(int fd);

/* The rest take claimed numbers, and are async-signal-safe. */

/* Asks the kernel, by a request that other kinds of file refuse. */
bool descriptor_is_ours(int fd);

/* Ends the claim, and closes the descriptor if it is still ours. */
void descriptor_release(int fd);

#endif
