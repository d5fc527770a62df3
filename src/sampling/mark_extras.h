/* Turns a slot's extra entries into the records of requests' kinds and counts. */
#ifndef TARE_SAMPLING_MARK_EXTRAS_H
#define TARE_SAMPLING_MARK_EXTRAS_H

#include "sampling/marks/area.h"
#include "sampling/pairing.h"

#define LACKS_COUNTS "Some requests have no counts: "

/* What has come since the thread's last mark. */
struct mark_extras {
  char kind[TARE_MAX_KIND + 1];
  int64_t values[MAX_REQUEST_EVENTS];
  uint32_t kind_length, value_count;
};

static inline void extras_clear(struct mark_extras *extras) {
  extras->kind_length = extras->value_count = 0;
}

/* Takes a part of a kind, and with the last one puts the record, if a request is open. */
void extras_take_kind(struct mark_extras *extras, struct mark_entry entry,
                      const struct pairing *pairing, struct sink *sink);

static inline void extras_take_count(struct mark_extras *extras, struct mark_entry entry) {
  if (extras->value_count < MAX_REQUEST_EVENTS)
    extras->values[extras->value_count] = (int64_t)entry.id;
  extras->value_count++;
}

/* Puts the counts of the end or pause that `pairing` has just put. If the slot did not give exactly
 * `count` values, all are missing. */
void extras_put_counts(struct mark_extras *extras, uint32_t count, const struct pairing *pairing,
                       struct sink *sink);

#endif
