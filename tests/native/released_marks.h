/* Writes marks as the first release does, from that layout's numbers and not from today's header.
 */
#ifndef TARE_TESTS_RELEASED_MARKS_H
#define TARE_TESTS_RELEASED_MARKS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Joins a recorder's area, or for 0 makes one. Each of these aborts on failure. */
void released_set_up(int recorder);

/* A begin and an end, if a recorder is there. */
void released_request(uint64_t id);

/* As when the thread ends. */
void released_give_back(void);

#ifdef __cplusplus
}
#endif

#endif
