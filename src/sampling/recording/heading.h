/* What starts every chunk: the origin, the sampling and its streams. */
#ifndef TARE_SAMPLING_RECORDING_HEADING_H
#define TARE_SAMPLING_RECORDING_HEADING_H

#include "sampling/format.h"

struct heading {
  struct tare_origin origin;
  struct tare_sampling sampling;
  struct tare_stream streams[TARE_MAX_STREAMS];
  const struct tare_stream *stream_pointers[TARE_MAX_STREAMS];
  bool has_implied_streams; /* the flags stand for them, and samples name none */
  uint32_t fault_stream;
  unsigned char *bytes; /* its entries, which the owner frees */
  size_t length;
};

/* From a writer's arguments. `scratch` must hold a block. Only the bytes and the numbers outlast
 * the arguments. */
int heading_make(struct heading *heading, const struct tare_origin *origin,
                 const struct tare_sampling *given, unsigned char *scratch);

/* From the entries that `in` starts with. Gives -EBADMSG or -ENOMEM, without a message. */
int heading_take(struct heading *heading, struct cursor in, struct words *words);

/* The stream of a sample or fault that names none. */
static inline uint32_t heading_default_stream(const struct heading *heading, uint32_t type) {
  return type == TARE_RECORD_FAULT ? heading->fault_stream : 0;
}

#endif
