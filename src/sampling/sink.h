/* Where a drain's records go. They are counted on the way. */
#ifndef TARE_SAMPLING_SINK_H
#define TARE_SAMPLING_SINK_H

#include <tare/sample.h>

#include "sampling/request_log.h"

/* What the visitor took for samples with call chains, which it may have unwound. */
struct unwinding {
  double count, ns;
  double first_ns; /* beyond the usual, as when a file had to be read */
};

struct sink {
  tare_record_visitor visit; /* NULL between drains */
  void *context;
  int error; /* the visitor's */
  struct tare_sample_totals totals;
  struct unwinding unwinding[TARE_MAX_STREAMS]; /* by stream, since they were last cleared */
  struct request_log long_requests;
  char **notes; /* all that were made; those from `notes_given` on await a drain */
  size_t note_count, note_capacity, notes_given;
};

#define RECORD_OF(object, kind) ((struct tare_record){sizeof(object), (kind), 0, -1, 0, 0, 0})

static inline void sink_put(struct sink *sink, const struct tare_record *record) {
  if (!sink->visit || sink->error) return;
  int result = sink->visit(record, sink->context);
  if (result < 0) sink->error = result;
}

void sink_put_sample(struct sink *sink, const struct tare_sample *sample);

/* A note that was made before is not repeated. */
void sink_note(struct sink *sink, const char *format, ...) __attribute__((format(printf, 2, 3)));

void sink_give_notes(struct sink *sink, uint64_t time);

void sink_free(struct sink *sink);

#endif
