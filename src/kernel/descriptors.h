/* Which descriptors are the library's events.
 *
 * A program may close descriptors that it did not open, and get the same numbers for its own
 * files. So each event's number is claimed, with the kernel's id for the event, until the library
 * lets it go, and no two events ever have the same claim. */
#ifndef TARE_KERNEL_DESCRIPTORS_H
#define TARE_KERNEL_DESCRIPTORS_H

#include <stdbool.h>
#include <stdint.h>

enum { CLAIMS_IN_BLOCK = 2048, CLAIM_BLOCKS = 1024 };
enum { CLAIM_TAKEN = 1, CLAIM_APART = 2, CLAIM_ID_SHIFT = 2 };

extern uint32_t *claim_blocks[CLAIM_BLOCKS] __attribute__((visibility("hidden")));

/* Takes over a new event's descriptor. Returns its number, which may have changed, or closes it
 * and returns a negative errno. */
int descriptor_claim(int fd);

/* Moves it far above the numbers that the program is being given, if there is room. Returns its
 * number. */
int descriptor_set_apart(int fd);

/* The rest take claimed numbers, and are async-signal-safe. */
static inline uint32_t *claim_of(int fd) {
  return __atomic_load_n(&claim_blocks[(unsigned)fd / CLAIMS_IN_BLOCK], __ATOMIC_ACQUIRE) +
         (unsigned)fd % CLAIMS_IN_BLOCK;
}

/* Whether it was set apart, and has given no cause for doubt since. */
static inline bool descriptor_is_apart(int fd) {
  return __atomic_load_n(claim_of(fd), __ATOMIC_RELAXED) & CLAIM_APART;
}

static inline void descriptor_doubt(int fd) {
  __atomic_fetch_and(claim_of(fd), ~(uint32_t)CLAIM_APART, __ATOMIC_RELAXED);
}

/* Asks the kernel, by a request that other kinds of file refuse. */
bool descriptor_is_ours(int fd);

/* Ends the claim, and closes the descriptor if it is still ours. */
void descriptor_release(int fd);

#endif
