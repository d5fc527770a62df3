#include "sampling/recording/kept_record.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TEXTS = 2 };

static size_t find_texts(union any_record *record, const char **texts[MOST_TEXTS]) {
  switch (record->record.type) {
    case TARE_RECORD_PERIOD:
      return 0;
    case TARE_RECORD_MAPPING:
      texts[0] = &record->mapping.path;
      texts[1] = &record->mapping.build_id;
      return 2;
    case TARE_RECORD_NOTE:
      texts[0] = &record->note.text;
      return 1;
    default:
      texts[0] = &record->task.name;
      return 1;
  }
}

struct kept_record *kept_record_make(const union any_record *record, size_t *total) {
  union any_record copy = *record;
  const char **texts[MOST_TEXTS];
  size_t count = find_texts(&copy, texts), lengths[MOST_TEXTS], bytes = sizeof(struct kept_record);
  for (size_t i = 0; i < count; i++) {
    if (!*texts[i]) *texts[i] = "";
    lengths[i] = strnlen(*texts[i], MAX_TEXT_BYTES);
    bytes += lengths[i] + 1;
  }
  struct kept_record *kept = malloc(bytes);
  if (!kept) return NULL;
  char *out = kept->texts;
  for (size_t i = 0; i < count; out += lengths[i++] + 1) {
    *texts[i] = memcpy(out, *texts[i], lengths[i]);
    out[lengths[i]] = '\0';
  }
  kept->references = 1, kept->bytes = bytes, kept->as = copy;
  *total += bytes;
  return kept;
}

void kept_record_release(struct kept_record *kept, size_t *total) {
  if (!kept || --kept->references) return;
  *total -= kept->bytes;
  free(kept);
}
