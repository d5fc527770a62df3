/* Marks as an optimised C program makes them, with nothing else in between. */
#ifndef TARE_TESTS_REGION_LOOPS_H
#define TARE_TESTS_REGION_LOOPS_H

#ifdef __cplusplus
extern "C" {
#endif

enum { KNOWN_LENGTH = 1000, CHILDREN = 1000 };

/* Region "known" holds KNOWN_LENGTH instructions. */
void mark_known_work(int calls);

/* Region "parent" holds as many, then a loop of two instructions a round over CHILDREN empty
 * regions of this name. */
void mark_parent(const char *child);
void mark_parent_of_handles(const char *child);

#ifdef __cplusplus
}
#endif

#endif
