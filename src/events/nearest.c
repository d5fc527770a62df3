#include "events/nearest.h"

#include <tare/events.h>

#include "events/listing.h"
#include "events/modifiers.h"
#include "support/text.h"

enum { LONGEST = 96, MOST_EDITS = 3 };

struct ranking {
  struct names *names;
  struct span typed;
  unsigned limit; /* of edits; it falls as closer names turn up */
  const char **nearest;
  size_t count;
};

static char fold(char c) {
  return (char)(c == '-' || c == '.' || c == ':' ? '_' : text_lower(c));
}

static unsigned least(unsigned a, unsigned b) {
  return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours. Past `limit` it gives any larger number.
 */
static unsigned edit_distance(struct span a, struct span b, unsigned limit) {
  if (a.length > b.length + limit || b.length > a.length + limit || b.length > LONGEST)
    return limit + 1;
  unsigned rows[3][LONGEST + 1] = {{0}};
  for (unsigned j = 0; j <= b.length; j++) rows[0][j] = j;
  for (unsigned i = 1; i <= a.length; i++) {
    unsigned *row = rows[i % 3], *above = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];
    unsigned best = row[0] = i;
    for (unsigned j = 1; j <= b.length; j++) {
      char x = fold(a.text[i - 1]), y = fold(b.text[j - 1]);
      row[j] = least(above[j - 1] + (x != y), least(above[j], row[j - 1]) + 1);
      if (i > 1 && j > 1 && x == fold(b.text[j - 2]) && y == fold(a.text[i - 2]))
        row[j] = least(row[j], before[j - 2] + 1);
      best = least(best, row[j]);
    }
    if (best > limit) return best;
  }
  return rows[a.length % 3][b.length];
}

/* Only names as close as the closest are kept: the others would be noise beside it. */
static void consider(struct ranking *ranking, struct span compared, struct span name) {
  unsigned distance = edit_distance(ranking->typed, compared, ranking->limit);
  if (!compared.length || distance > ranking->limit) return;
  if (distance < ranking->limit) ranking->count = 0;
  ranking->limit = distance;
  for (size_t i = 0; i < ranking->count; i++)
    if (span_spells(span_of(ranking->nearest[i]), name, ".:_")) return;
  if (ranking->count < MAX_NEAREST)
    ranking->nearest[ranking->count++] = arena_copy(&ranking->names->arena, name.text, name.length);
}

static void consider_listed(void *context, const struct listed_name *listed) {
  struct span name = span_of(listed->name), inner = name;
  const char *colons = strstr(listed->name, "::");
  consider(context, name, name);
  consider(context, span_of(listed->aliases), span_of(listed->aliases));
  if (colons) consider(context, span_of(colons + 2), span_of(colons + 2));
  span_take(&inner, '/');
  consider(context, span_take(&inner, '/'), name);
}

static struct span without_modifiers(struct span text) {
  const char *colon;
  while ((colon = memrchr(text.text, ':', text.length)) &&
         modifiers_parse(span_between(colon, span_end(text)), &(struct modifiers){0}))
    text = span_between(text.text, colon);
  return text;
}

size_t nearest_names(struct names *names, struct span typed, const char *nearest[MAX_NEAREST]) {
  span_skip(&typed, "perf::");
  typed = span_trim(without_modifiers(typed));
  if (!typed.length || typed.length > LONGEST) return 0;
  struct ranking ranking = {names, typed, least(MOST_EDITS, (unsigned)(typed.length + 1) / 3),
                            nearest, 0};
  uint64_t kinds =
      ~(uint64_t)(TARE_KIND_GROUP | (span_find(typed, ':') ? 0 : TARE_KIND_TRACEPOINT));
  names_list(names, kinds, &(struct name_visitor){consider_listed, &ranking});
  return ranking.count;
}
