/* Reads a recording, in order of time.
 *
 * A drain visits one CPU after another. So a record may be earlier than some records of the
 * previous drain, but never earlier than those of the drain before that. Merging two sorted drains
 * therefore gives the right order. */
#include <errno.h>

#include "sampling/recording/broken_requests.h"
#include "sampling/recording/loader.h"
#include "support/error.h"

struct tare_recording {
  struct held_drain older, newer;
  bool is_exhausted;
  bool owes_current; /* `dropped` was given ahead of it */
  union any_record current;
  struct tare_gap dropped;
  struct broken_requests broken_requests;
  struct loader loader;
};

/* Returns 1 after setting `current`, or 0 at the end. */
static int take_earliest(struct tare_recording *reader) {
  struct held_drain *older = &reader->older, *newer = &reader->newer;
  struct loader *loader = &reader->loader;
  while (older->next == older->count) {
    reader->is_exhausted = loader->ending && newer->next == newer->count;
    if (reader->is_exhausted) return 0;
    struct held_drain spent = *older;
    *older = *newer;
    *newer = spent;
    held_drain_empty(newer);
    reader->broken_requests.missing_chunks =
        loader->missing_chunks; /* which is about to run a drain ahead */
    int error = loader_load(loader, newer);
    if (error) return error;
  }
  struct held_drain *first = older;
  if (newer->next < newer->count && !newer->follows_damage &&
      newer->records[newer->next].record.time < older->records[older->next].record.time)
    first = newer;
  const struct held_record *held = &first->records[first->next++];
  uint32_t type = held->record.type;
  struct cursor fields = {first->bytes + held->start, first->bytes + held->start + held->length,
                          false};
  reader->current.record = held->record;
  format_take_fields(&fields, type, &reader->current, &loader->words);
  if (is_sample_type(type) && loader->heading.has_implied_streams)
    reader->current.sample.stream = heading_default_stream(&loader->heading, type);
  return 1;
}

int tare_recording_next(struct tare_recording *reader, const struct tare_record **record) {
  if (!reader || !record) return fail(-EINVAL, "tare_recording_next() was given NULL.");
  const struct tare_record *next = &reader->current.record;
  while (!reader->owes_current) {
    int result = take_earliest(reader);
    if (result <= 0) return result;
    if (!reader->broken_requests.missing_chunks.has_any || !is_mark_type(next->type)) break;
    int verdict = broken_requests_check(&reader->broken_requests, next, &reader->dropped);
    if (verdict < 0) return verdict;
    reader->owes_current = !(verdict & MARK_HAS_NO_BEGIN);
    if (verdict & MARK_FOLLOWS_DAMAGE && !reader->loader.is_skipped[TARE_RECORD_DROPPED]) {
      *record = &reader->dropped.record;
      return 1;
    }
  }
  reader->owes_current = false;
  *record = next;
  return 1;
}

int tare_recording_skip(struct tare_recording *reader, int type) {
  if (!reader || type < 0 || type >= ENTRY_ORIGIN)
    return fail(-EINVAL, "tare_recording_skip() needs a recording and an enum tare_record_type.");
  reader->loader.is_skipped[type] = true;
  return 0;
}

int tare_recording_rewind(struct tare_recording *reader) {
  if (!reader) return fail(-EINVAL, "tare_recording_rewind() was given NULL.");
  int error = loader_rewind(&reader->loader);
  if (error) return error;
  held_drain_empty(&reader->older);
  held_drain_empty(&reader->newer);
  broken_requests_reset(&reader->broken_requests);
  reader->is_exhausted = reader->owes_current = false;
  return 0;
}

int tare_recording_open(struct tare_recording **result, const char *path) {
  if (!result || !path) return fail(-EINVAL, "tare_recording_open() was given NULL.");
  *result = NULL;
  struct tare_recording *reader = calloc(1, sizeof *reader);
  if (!reader) return fail_no_memory();
  int error = loader_open(&reader->loader, path);
  if (error)
    tare_recording_close(reader);
  else
    *result = reader;
  return error;
}

const struct tare_origin *tare_recording_origin(const struct tare_recording *reader) {
  return reader ? &reader->loader.heading.origin : NULL;
}

const struct tare_sampling *tare_recording_sampling(const struct tare_recording *reader) {
  return reader ? &reader->loader.heading.sampling : NULL;
}

const struct tare_sample_totals *tare_recording_totals(const struct tare_recording *reader) {
  return reader ? &reader->loader.totals : NULL;
}

int tare_recording_ending(const struct tare_recording *reader) {
  if (!reader || !reader->is_exhausted) return TARE_ENDING_NOT_REACHED;
  return reader->loader.missing_chunks.damages ? TARE_ENDING_DAMAGED : reader->loader.ending;
}

void tare_recording_close(struct tare_recording *reader) {
  if (!reader) return;
  loader_close(&reader->loader);
  held_drain_free(&reader->older);
  held_drain_free(&reader->newer);
  broken_requests_reset(&reader->broken_requests);
  free(reader);
}
