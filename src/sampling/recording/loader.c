#include "sampling/recording/loader.h"

#include <errno.h>
#include <math.h>

#include "support/error.h"

/* What became of an entry. */
enum entry_outcome { TAKEN, ENDS_DRAIN, MALFORMED, NO_MEMORY };

static bool is_sound(struct loader *loader, struct cursor fields, uint32_t type) {
  union any_record decoded;
  format_take_fields(&fields, type, &decoded, &loader->words);
  if (fields.bad || !is_sample_type(type)) return !fields.bad;
  return decoded.sample.kernel_depth <= decoded.sample.chain_length &&
         decoded.sample.stream < loader->heading.sampling.stream_count;
}

static enum entry_outcome hold(struct loader *loader, struct held_drain *drain,
                               struct tare_record record, uint64_t type, struct cursor fields,
                               bool is_restated) {
  if (fields.bad) return MALFORMED;
  record.size = loader->is_skipped[type] ? 0 : (uint32_t)format_struct_size(type);
  record.type = (uint32_t)type;
  if (!record.size) return TAKEN;
  if (!is_sound(loader, fields, record.type)) return MALFORMED;
  struct held_record *held =
      held_drain_add(drain, &record, fields.at, (size_t)(fields.end - fields.at));
  if (!held) return NO_MEMORY;
  held->is_restated = is_restated;
  drain->has_restated |= is_restated;
  return TAKEN;
}

static enum entry_outcome take_record(struct loader *loader, struct held_drain *drain,
                                      uint64_t type, struct cursor body) {
  struct tare_record *last = &loader->recent.last;
  format_take_common(&body, last);
  recent_add_thread(&loader->recent, last);
  if (last->time > loader->latest && !body.bad) loader->latest = last->time;
  return hold(loader, drain, *last, type, body, false);
}

static enum entry_outcome take_short(struct loader *loader, struct held_drain *drain, uint32_t type,
                                     struct cursor body) {
  if (body.end - body.at < SHORT_BODY_BYTES - 1) return MALFORMED;
  struct tare_record *last = &loader->recent.last;
  last->time += (uint64_t)(int64_t)(int32_t)take_32(body.at + 2);
  if (last->time > loader->latest) loader->latest = last->time;
  if (loader->is_skipped[type]) return TAKEN;
  struct recent_thread thread = loader->recent.threads[body.at[0]];
  struct tare_record record = {sizeof record, type,       body.at[1], last->cpu,
                               thread.pid,    thread.tid, last->time};
  unsigned char fields[MAX_NUMBER_BYTES], *end = fields;
  if (is_mark_type(type)) {
    uint64_t id = 0;
    for (const unsigned char *at = body.end; at > body.at + SHORT_BODY_BYTES - 1;)
      id = id << 8 | *--at;
    end = put_number(fields, id);
    record.size = sizeof(struct tare_mark);
  }
  return held_drain_add(drain, &record, fields, (size_t)(end - fields)) ? TAKEN : NO_MEMORY;
}

static enum entry_outcome take_restated(struct loader *loader, struct held_drain *drain,
                                        uint64_t entry, struct cursor body) {
  if (take_number(&body) >= loader->first_chunk) return TAKEN;
  uint64_t type = take_number(&body);
  struct tare_record record = {0};
  format_take_common(&body, &record);
  if (type >= ENTRY_ORIGIN) return MALFORMED;
  return hold(loader, drain, record, type, body, entry == ENTRY_RESTATED);
}

static enum entry_outcome take_totals(struct loader *loader, uint64_t type, struct cursor body) {
  struct tare_sample_totals totals = {.size = sizeof totals};
  format_take_fields(&body, type, &totals, &loader->words);
  if (body.bad) return MALFORMED;
  double budget = loader->heading.sampling.budget;
  loader->totals = loader->is_excerpt ? part_totals(&loader->part, totals, budget) : totals;
  loader->settled = loader->latest_drained;
  loader->latest_drained = loader->latest;
  if (type == ENTRY_FINISHED) loader->ending = TARE_ENDING_COMPLETE;
  return ENDS_DRAIN;
}

static enum entry_outcome take_entry(struct loader *loader, struct held_drain *drain) {
  struct cursor body;
  if (!format_take_entry(&loader->entries, &body)) return MALFORMED;
  uint64_t type = take_number(&body);
  if (type >= ENTRY_SHORT + TARE_RECORD_SWITCH_OUT && type <= ENTRY_SHORT + TARE_RECORD_RESUME)
    return take_short(loader, drain, (uint32_t)(type - ENTRY_SHORT), body);
  if (type < ENTRY_ORIGIN) return take_record(loader, drain, type, body);
  if (type == ENTRY_DRAINED || type == ENTRY_FINISHED) return take_totals(loader, type, body);
  if (type == ENTRY_RESTATED || type == ENTRY_REPEATED)
    return take_restated(loader, drain, type, body);
  if (type == ENTRY_CHUNK) loader->recent = (struct recent){0};
  return TAKEN;
}

/* For a record that the reader makes up. */
static bool hold_own(struct loader *loader, struct held_drain *drain,
                     const struct tare_record *record) {
  unsigned char fields[MISSING_NOTE_SIZE];
  unsigned char *end = format_put_fields(fields, record->type, record);
  return loader->is_skipped[record->type] ||
         held_drain_add(drain, record, fields, (size_t)(end - fields));
}

/* Records are absent from `since` to the latest time so far. */
static bool hold_missing(struct loader *loader, struct held_drain *drain, uint64_t since,
                         const char *text) {
  uint64_t until = loader->latest;
  struct tare_note note = {{sizeof note, TARE_RECORD_NOTE, 0, -1, 0, 0, until}, text};
  struct tare_gap lost = {
      {sizeof lost, TARE_RECORD_LOST, 0, -1, 0, 0, until}, since < until ? since : until, 0};
  return hold_own(loader, drain, &note.record) && hold_own(loader, drain, &lost.record);
}

/* The entries are the first of a chunk that does not follow one that was read. */
static void enter_chunk(struct loader *loader) {
  struct cursor in = loader->entries, body;
  struct chunk_start start = {0};
  if (format_take_entry(&in, &body) && take_number(&body) == ENTRY_CHUNK)
    format_take_fields(&body, ENTRY_CHUNK, &start, &loader->words);
  loader->first_chunk = loader->input.block.chunk;
  loader->missing_chunks.has_any |= loader->first_chunk > 1;
  loader->settled = start.settled;
  if (start.latest > loader->latest) loader->latest = start.latest;
  loader->latest_drained = loader->latest;
}

static bool tell_of_damage(struct loader *loader, struct held_drain *drain) {
  uint64_t since = loader->settled, start = loader->heading.origin.start_time;
  if (loader->obstacle == INPUT_AFTER_DAMAGE)
    enter_chunk(loader);
  else
    loader->ending = TARE_ENDING_DAMAGED;
  uint64_t until = loader->latest;
  if (since < start) since = start;
  if (since > until) since = until;
  char text[MISSING_NOTE_SIZE];
  missing_chunks_add_damage(&loader->missing_chunks, &loader->input.skipped, start, since, until,
                            text);
  loader->obstacle = INPUT_ENTRIES;
  drain->follows_damage = loader->follows_damage = true;
  /* Version 1 ends at its first damage, as its ending says. */
  return loader->input.version == 1 || hold_missing(loader, drain, since, text);
}

static bool tell_of_start(struct loader *loader, struct held_drain *drain) {
  enter_chunk(loader);
  if (!loader->missing_chunks.has_any || (loader->is_excerpt && !loader->part.start.lacks_records))
    return true;
  char text[MISSING_NOTE_SIZE];
  missing_chunks_describe_start(loader->first_chunk, loader->heading.origin.start_time,
                                loader->latest, text);
  return hold_missing(loader, drain, loader->heading.origin.start_time, text);
}

static bool take_drain(struct loader *loader, struct held_drain *drain) {
  while (!loader->obstacle && !held_drain_is_full(drain)) {
    size_t left = (size_t)(loader->entries.end - loader->entries.at);
    if (!left) {
      loader->obstacle = input_next(&loader->input, &loader->entries);
      continue;
    }
    enum entry_outcome outcome = take_entry(loader, drain);
    if (outcome == MALFORMED)
      loader->obstacle = input_skip_chunk(&loader->input, left, &loader->entries);
    else if (outcome != TAKEN)
      return outcome != NO_MEMORY;
  }
  return true;
}

int loader_load(struct loader *loader, struct held_drain *drain) {
  if (loader->ending) return 0;
  bool has_memory = true;
  if (loader->obstacle == INPUT_CUT_SHORT) {
    loader->ending = TARE_ENDING_CUT_SHORT;
  } else if (loader->obstacle) {
    has_memory = tell_of_damage(loader, drain);
  } else {
    drain->follows_damage = loader->follows_damage;
    loader->follows_damage = false;
    if (!loader->first_chunk && loader->input.version > 1)
      has_memory = tell_of_start(loader, drain);
    has_memory = has_memory && take_drain(loader, drain);
  }
  held_drain_sort(drain);
  if (loader->input.error)
    return fail(-EIO, "cannot read the recording: %s.", strerror(-loader->input.error));
  return has_memory ? 0 : fail_no_memory();
}

static void take_first_block(struct loader *loader) {
  loader->ending = TARE_ENDING_NOT_REACHED;
  loader->follows_damage = false;
  loader->first_chunk = 0;
  loader->latest = loader->latest_drained = loader->settled = 0;
  loader->recent = (struct recent){0};
  loader->missing_chunks = (struct missing_chunks){0};
  loader->obstacle = input_next(&loader->input, &loader->entries);
}

static void take_part(struct loader *loader) {
  const struct run_part *part = &loader->part;
  loader->is_excerpt = part_find(&loader->part, loader->entries, &loader->words);
  if (!loader->is_excerpt) return;
  loader->heading.origin.start_time = part->start.time;
  loader->heading.origin.start_unix_ns = part->start.unix_ns;
  if (part->before.period) loader->heading.sampling.period = part->before.period;
}

int loader_open(struct loader *loader, const char *path) {
  loader->totals = (struct tare_sample_totals){
      .size = sizeof loader->totals, .events = TARE_MISSING, .spent = NAN};
  int error = input_open(&loader->input, path);
  if (error) return error;
  take_first_block(loader);
  if ((error = loader->input.error))
    return fail(error, "cannot read \"%s\": %s.", path, strerror(-error));
  error = heading_take(&loader->heading, loader->entries, &loader->words);
  if (!error) take_part(loader);
  if (error != -EBADMSG) return error ? fail_no_memory() : 0;
  return fail(error, "%s is cut short or damaged before its first record. Record it again.", path);
}

int loader_rewind(struct loader *loader) {
  int error = input_rewind(&loader->input);
  if (!error) take_first_block(loader);
  return error;
}

void loader_close(struct loader *loader) {
  input_close(&loader->input);
  free(loader->heading.bytes);
}
