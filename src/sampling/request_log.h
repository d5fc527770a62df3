/* The requests that lasted long enough to have had a wait in them, as a drain finds them. */
#ifndef TARE_SAMPLING_REQUEST_LOG_H
#define TARE_SAMPLING_REQUEST_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { LEAST_WAIT_NS = 100000 };

#define STILL_OPEN UINT64_MAX

struct logged_request {
  pid_t tid;
  uint64_t start, end;
};

struct request_log {
  bool is_kept;
  struct logged_request *items;
  size_t count, capacity;
};

/* Does nothing unless the log is kept. */
void request_log_add(struct request_log *log, struct logged_request request);

void request_log_sort(struct request_log *log);

/* Whether a sorted log has a request of that thread in that time. */
bool request_log_has(const struct request_log *log, struct logged_request time);

/* Leaves those that have ended, after `time`. */
void request_log_forget(struct request_log *log, uint64_t time);

#endif
