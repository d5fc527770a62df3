/* Loops around request marks and tags, compiled as a user's program would be. */
#ifndef TARE_TESTS_MARK_LOOPS_H
#define TARE_TESTS_MARK_LOOPS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void loop_of_plain_requests(uint64_t count);
void loop_of_marked_requests(uint64_t count);
void loop_of_requests_with_kinds(uint64_t count);
void loop_of_tagged_requests(uint64_t count);

/* One marked and tagged request of about `instructions`. */
void serve_tagged_request(uint64_t id, uint64_t instructions);

#ifdef __cplusplus
}
#endif

#endif
