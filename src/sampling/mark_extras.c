#include "sampling/mark_extras.h"

#include <string.h>

#include "support/utf8.h"

static struct tare_record at_last_mark(struct tare_record record, const struct pairing *pairing) {
  const struct tare_record *mark = &pairing->mark.record;
  record.pid = mark->pid, record.tid = mark->tid, record.time = mark->time;
  return record;
}

void extras_take_kind(struct mark_extras *extras, struct mark_entry entry,
                      const struct pairing *pairing, struct sink *sink) {
  if (extras->kind_length < TARE_MAX_KIND) {
    for (size_t i = 0; i < KIND_ENTRY_BYTES; i++)
      extras->kind[extras->kind_length + i] = (char)(entry.id >> 8 * i);
    extras->kind_length += KIND_ENTRY_BYTES;
  }
  if (entry.stamp != STAMP_KIND_END) return;
  size_t length = strnlen(extras->kind, extras->kind_length);
  if (length == TARE_MAX_KIND) length = utf8_cut_length(extras->kind, TARE_MAX_KIND);
  extras->kind[length] = '\0';
  extras->kind_length = 0;
  struct tare_kind_mark kind = {at_last_mark(RECORD_OF(kind, TARE_RECORD_KIND), pairing),
                                extras->kind};
  if (pairing->state == REQUEST_OPEN) sink_put(sink, &kind.record);
}

void extras_put_counts(struct mark_extras *extras, uint32_t count, const struct pairing *pairing,
                       struct sink *sink) {
  for (uint32_t i = 0; extras->value_count != count && i < count; i++)
    extras->values[i] = TARE_MISSING;
  struct tare_counts counts = {at_last_mark(RECORD_OF(counts, TARE_RECORD_COUNTS), pairing),
                               extras->values, count};
  sink_put(sink, &counts.record);
}
