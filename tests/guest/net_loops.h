/* Known instructions between calls on a set, in C so that they are compiled at -O2 like a user's.
 */
#ifndef TARE_TESTS_NET_LOOPS_H
#define TARE_TESTS_NET_LOOPS_H

#include <tare/tare.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each starts a stopped set, and leaves it stopped. `output` has room for a detail of each value.
 */
typedef int net_work(struct tare_set *set, void *output);
net_work stop_after_0, stop_after_10, stop_after_100;

/* These all give 100 instructions. */
net_work read_after_100, stop_without_values_after_100, reset_before_100, four_reads_in_100,
    four_accumulates_in_100, pause_in_100, details_after_100, second_lap_of_100;

/* The thread sleeps, in SLEEP_INSTRUCTIONS or fewer, and then does 100 more. */
enum { SLEEP_INSTRUCTIONS = 12 };
net_work stop_after_sleep_and_100;

#ifdef __cplusplus
}
#endif

#endif
