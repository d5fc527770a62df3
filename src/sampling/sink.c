#include "sampling/sink.h"

#include <stdarg.h>
#include <stdio.h>

#include "kernel/ticks.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/grow.h"

enum { MAX_NOTES = 64 };

void sink_put_sample(struct sink *sink, const struct tare_sample *sample) {
  const double longest_usual_ns = 1e5;
  bool has_chain = sample->stack || sample->chain_length > 2;
  uint64_t began = has_chain ? ticks_clock_ns() : 0;
  sink_put(sink, &sample->record);
  if (!has_chain) return;
  struct unwinding *sum = &sink->unwinding[sample->stream];
  double ns = (double)(ticks_clock_ns() - began);
  sum->count++;
  sum->ns += smaller(ns, longest_usual_ns);
  sum->first_ns += larger(ns - longest_usual_ns, 0);
}

void sink_note(struct sink *sink, const char *format, ...) {
  char text[2 * ERROR_TEXT_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  for (size_t i = 0; i < sink->note_count; i++)
    if (strcmp(sink->notes[i], text) == 0) return;
  if (sink->note_count == MAX_NOTES ||
      !GROW(sink->notes, sink->note_capacity, sink->note_count + 1))
    return;
  if ((sink->notes[sink->note_count] = strdup(text))) sink->note_count++;
}

void sink_give_notes(struct sink *sink, uint64_t time) {
  while (sink->notes_given < sink->note_count) {
    struct tare_note note = {RECORD_OF(note, TARE_RECORD_NOTE), sink->notes[sink->notes_given++]};
    note.record.time = time;
    sink_put(sink, &note.record);
  }
}

void sink_free(struct sink *sink) {
  for (size_t i = 0; i < sink->note_count; i++) free(sink->notes[i]);
  free(sink->notes);
  free(sink->long_requests.items);
}
