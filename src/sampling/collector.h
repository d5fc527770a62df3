/* The recorder's side of request marks. */
#ifndef TARE_SAMPLING_COLLECTOR_H
#define TARE_SAMPLING_COLLECTOR_H

#include "sampling/mark_listener.h"
#include "sampling/request_events.h"
#include "sampling/watched_area.h"

struct collector {
  struct watched_area *areas;
  size_t count, capacity;
  struct family *family;
  const struct timeline *timeline;
  struct sink *sink;
  struct mark_intake intake;
  struct mark_listener listener;
  uint32_t harmless_filters; /* the recorder's own seccomp filters, if they allow a reading */
  pid_t exits[RECENT_EXITS];
  bool is_stopped, has_noted_filter;
  double fullest; /* the share of its slot that a thread had filled, at most, at the last drain */
  /* Set before the start. */
  int epoll;                 /* the sampler's: a descriptor added to it wakes the recorder */
  uint64_t usage_spacing_ns; /* a thread's CPU time for each reading of its usage; 0 for none */
  bool defers_usage;         /* until collector_want_usage() */
  struct request_events events;
  /* What the program has paid for beside plain marks. */
  uint64_t first_marks, usages;
  /* The costlier first marks: those that had to map a ring, and those that had to find the area. */
  uint64_t new_rings, new_processes;
  uint64_t extras_ns; /* for kinds and counters, by the collector's own estimate */
};

/* Starts recording marks. For a program that is yet to start, it offers an area of `capacity`. */
void collector_start(struct collector *collector, bool offer_area, uint64_t capacity);

/* Looks for areas in the processes that are due for it. The interval doubles each time. */
void collector_search(struct collector *collector);

/* Threads need to read their usage only while their switches or faults may go unrecorded. */
void collector_want_usage(struct collector *collector, bool is_wanted);

void collector_drain(struct collector *collector);

/* Lets the slots of an ended process be freed sooner. They are freed without this call too. */
void collector_thread_ended(struct collector *collector, pid_t tid);

void collector_stop(struct collector *collector);
void collector_free(struct collector *collector);

#endif
