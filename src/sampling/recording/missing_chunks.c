#include "sampling/recording/missing_chunks.h"

#include <inttypes.h>
#include <stdio.h>

enum { PHRASE_SIZE = 96 };

/* Without printf's %f, whose decimal point is the locale's. */
#define SECONDS "%" PRIu64 ".%03" PRIu64 " s"
#define SECONDS_OF(ms) (ms) / 1000, (ms) % 1000

static uint64_t ms_after(uint64_t start, uint64_t time) {
  return time > start ? (time - start) / 1000000 : 0;
}

static void name_chunks(const struct skipped *skipped, char phrase[PHRASE_SIZE]) {
  uint32_t first = skipped->first_chunk, last = skipped->next_chunk - 1;
  if (!first && last == 1) first = 1;
  if (!first && skipped->next_chunk > 1)
    snprintf(phrase, PHRASE_SIZE, "The chunks up to %u of the recording are", last);
  else if (!first)
    snprintf(phrase, PHRASE_SIZE, "The recording is");
  else if (!skipped->next_chunk || last <= first)
    snprintf(phrase, PHRASE_SIZE, "Chunk %u of the recording is", first);
  else
    snprintf(phrase, PHRASE_SIZE, "Chunks %u to %u of the recording are", first, last);
}

void missing_chunks_add_damage(struct missing_chunks *missing_chunks, const struct skipped *skipped,
                               uint64_t start, uint64_t since, uint64_t until,
                               char note[MISSING_NOTE_SIZE]) {
  if (missing_chunks->damages++ == 0) missing_chunks->first_since = since;
  missing_chunks->until = until;
  missing_chunks->has_any = true;
  char chunks[PHRASE_SIZE];
  name_chunks(skipped, chunks);
  uint64_t from_ms = ms_after(start, since), to_ms = ms_after(start, until) + 1;
  if (skipped->next_chunk)
    snprintf(note, MISSING_NOTE_SIZE,
             "%s damaged or missing at byte %" PRIu64 ". Reading goes on at byte %" PRIu64
             ". Samples and requests from " SECONDS " to " SECONDS
             " after the start are missing, though the totals count them.",
             chunks, skipped->from, skipped->to, SECONDS_OF(from_ms), SECONDS_OF(to_ms));
  else
    snprintf(note, MISSING_NOTE_SIZE,
             "%s damaged at byte %" PRIu64
             ", and nothing after it can be read. Samples and "
             "requests from " SECONDS " after the start are missing.",
             chunks, skipped->from, SECONDS_OF(from_ms));
}

void missing_chunks_describe_start(uint32_t chunk, uint64_t start, uint64_t time,
                                   char note[MISSING_NOTE_SIZE]) {
  uint64_t ms = ms_after(start, time);
  snprintf(note, MISSING_NOTE_SIZE,
           "The file begins with chunk %u, " SECONDS
           " after the start. Earlier samples and requests are not in it, though the totals count "
           "them.",
           chunk, SECONDS_OF(ms));
}
