/* The streams that a recording describes. */
#ifndef TARE_SAMPLING_STREAM_LIST_H
#define TARE_SAMPLING_STREAM_LIST_H

#include <stdbool.h>
#include <tare/sample.h>

struct stream_list {
  struct tare_stream items[TARE_MAX_STREAMS];
  const struct tare_stream *pointers[TARE_MAX_STREAMS];
  bool is_implied; /* by the flags, so samples do not name their stream */
  uint32_t count, of_faults;
};

/* Points `sampling` at the first `stream_count` items. Without any, it makes up those that the
 * flags imply. */
void stream_list_attach(struct stream_list *list, struct tare_sampling *sampling);

/* The stream of a sample or fault that names none. */
static inline uint32_t stream_list_default(const struct stream_list *list, uint32_t record_type) {
  return record_type == TARE_RECORD_FAULT ? list->of_faults : 0;
}

#endif
