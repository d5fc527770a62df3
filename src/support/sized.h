/* Public structs grow at the end, so a caller's may be shorter or longer than ours. */
#ifndef TARE_SUPPORT_SIZED_H
#define TARE_SUPPORT_SIZED_H

#include <stddef.h>

/* Copies a struct that starts with its size, or NULL, and zeroes what it lacks. Refuses one that
 * sets a field unknown to this version. `type` names the struct in the message. */
int sized_copy_in(void *ours, size_t our_size, const void *theirs, const char *type);

/* Copies as much as fits, and zeroes the rest of the caller's struct. */
void sized_copy_out(void *theirs, size_t their_size, const void *ours, size_t our_size);

/* Refuses a size that no version of `type` can have. */
int sized_check(size_t size, const char *type);

#endif
