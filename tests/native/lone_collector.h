/* The recorder's side of request marks, without a sampler, for tests in C++. */
#ifndef TARE_TESTS_LONE_COLLECTOR_H
#define TARE_TESTS_LONE_COLLECTOR_H

#include <stdbool.h>
#include <tare/sample.h>

#ifdef __cplusplus
extern "C" {
#endif

struct collected {
  uint64_t requests, dropped_marks, first_marks, usages, new_rings, new_processes;
  uint64_t areas, slots, live_slots, extras_ns;
};

/* `events` may be NULL. It aborts if they cannot be counted. */
struct lone_collector *lone_collector_start(int pid, bool offer_area, uint64_t usage_spacing_ns,
                                            const char *events);
struct collected lone_collector_drain(struct lone_collector *lone, bool is_last,
                                      tare_record_visitor visit, void *context);
void lone_collector_add_member(struct lone_collector *lone, int pid);
void lone_collector_want_usage(struct lone_collector *lone, bool is_wanted);
bool lone_collector_is_woken(const struct lone_collector *lone);
void lone_collector_close(struct lone_collector *lone);

/* A visitor that costs next to nothing. */
int ignore_record(const struct tare_record *record, void *context);

/* Overwrites the area that this process marks in, and its first slots, with noise. */
void scribble_on_own_area(unsigned seed);

#ifdef __cplusplus
}
#endif

#endif
