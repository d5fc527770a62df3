/* Pairs one thread's begins with its ends, whatever their source. It gives each end its request's
 * id, flags the marks that do not pair, and keeps the totals. */
#ifndef TARE_SAMPLING_PAIRING_H
#define TARE_SAMPLING_PAIRING_H

#include <stdbool.h>
#include <sys/types.h>

#include "sampling/sink.h"

enum request_state { REQUEST_NONE, REQUEST_OPEN, REQUEST_UNKNOWN };

struct pairing {
  struct tare_mark mark; /* the last one, kept so that the next has little to fill in */
  enum request_state state;
};

/* The state is unknown if the thread may have begun a request before its marks were seen. */
static inline void pairing_start(struct pairing *pairing, pid_t pid, pid_t tid, uint64_t time,
                                 enum request_state state) {
  *pairing = (struct pairing){{RECORD_OF(pairing->mark, TARE_RECORD_BEGIN), 0}, state};
  struct tare_record *record = &pairing->mark.record;
  record->pid = pid, record->tid = tid, record->time = time;
}

/* `type` is one of the four of struct tare_mark. An end or a pause ignores `id`. A time before the
 * thread's last is raised to that. */
static inline void pairing_put(struct pairing *pairing, struct sink *sink, uint32_t type,
                               uint64_t id, uint64_t time) {
  struct tare_record *record = &pairing->mark.record;
  enum request_state before = pairing->state;
  bool is_unbalanced;
  uint64_t since = record->time;
  if (time > since) record->time = time;
  sink->totals.marks++;
  if (type == TARE_RECORD_BEGIN || type == TARE_RECORD_RESUME) {
    pairing->state = REQUEST_OPEN;
    pairing->mark.id = id;
    sink->totals.requests += type == TARE_RECORD_BEGIN;
    is_unbalanced = before == REQUEST_OPEN;
  } else {
    pairing->state = REQUEST_NONE;
    if (before == REQUEST_UNKNOWN) return;
    is_unbalanced = before == REQUEST_NONE;
    if (__builtin_expect(time >= since + LEAST_WAIT_NS, 0) && !is_unbalanced)
      request_log_add(&sink->long_requests, (struct logged_request){record->tid, since, time});
  }
  record->type = type;
  record->flags = 0;
  if (__builtin_expect(is_unbalanced, 0)) {
    record->flags = TARE_UNBALANCED;
    sink->totals.unbalanced_marks++;
  }
  sink_put(sink, record);
}

/* Call it when a drain has read all of the thread's marks. */
static inline void pairing_log_open(const struct pairing *pairing, struct sink *sink) {
  const struct tare_record *last = &pairing->mark.record;
  if (pairing->state == REQUEST_OPEN)
    request_log_add(&sink->long_requests,
                    (struct logged_request){last->tid, last->time, STILL_OPEN});
}

/* `count` marks are missing since the last. Their source adds them to the totals, as it may learn
 * of them before it knows where the gap ends. */
static inline void pairing_put_gap(struct pairing *pairing, struct sink *sink, uint64_t count,
                                   uint64_t time) {
  struct tare_record *last = &pairing->mark.record;
  struct tare_gap gap = {RECORD_OF(gap, TARE_RECORD_DROPPED), last->time, count};
  if (time > last->time) last->time = time;
  gap.record.pid = last->pid, gap.record.tid = last->tid, gap.record.time = last->time;
  pairing->state = REQUEST_UNKNOWN;
  if (count) sink_put(sink, &gap.record);
}

#endif
