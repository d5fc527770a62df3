#include "events/name/nearest.h"

#include <tare/events.h>

#include "events/name/listing.h"
#include "events/name/modifiers.h"
#include "support/edits.h"
#include "support/text.h"

enum { MOST_EDITS = 3 };

/* The first cache that a name speaks of. One letter changes it, and with it all that is counted. */
struct cpu_cache {
  char level; /* a digit, 't' for a TLB, or 0 for none */
  char side;  /* 'd', 'i', or 0 if it is not said */
};

struct ranking {
  struct names *names;
  struct cpu_cache cache;
  char typed[EDITS_LONGEST]; /* folded */
  unsigned length;
  unsigned limit; /* of edits; it falls as closer names turn up */
  const char **nearest;
  size_t count;
};

static struct slice take_word(struct slice *rest) {
  const char *end = rest->text;
  while (end < slice_end(*rest) && edits_fold(*end) != '_') end++;
  struct slice word = slice_between(rest->text, end);
  *rest = slice_between(end + (end < slice_end(*rest)), slice_end(*rest));
  return word;
}

static char side_of(struct slice word) {
  char letter = word.length ? text_lower(*word.text) : '\0';
  return letter == 'd' || letter == 'i' ? letter : '\0';
}

/* Takes a word, and the next too if both name one cache, as in L1-dcache. */
static struct cpu_cache take_cache(struct slice *rest) {
  struct slice word = take_word(rest), after = *rest;
  if (slice_lists(slice_of("llc,ll"), word)) return (struct cpu_cache){'3', 0};
  if (slice_lists(slice_of("tlb,dtlb,itlb"), word)) return (struct cpu_cache){'t', side_of(word)};
  if (word.length > 3 || !slice_skip(&word, "l") || !word.length || !text_is_digit(*word.text))
    return (struct cpu_cache){0};
  struct cpu_cache cache = {*word.text, side_of(slice_between(word.text + 1, slice_end(word)))};
  struct slice next = take_word(&after);
  if (cache.side || !slice_lists(slice_of("d,i,dcache,icache,data,instruction"), next))
    return cache;
  *rest = after;
  return (struct cpu_cache){cache.level, side_of(next)};
}

static struct cpu_cache cache_in(struct slice name) {
  struct cpu_cache cache = {0};
  while (name.length && !cache.level) cache = take_cache(&name);
  return cache;
}

static bool caches_differ(struct cpu_cache a, struct cpu_cache b) {
  return a.level && b.level && (a.level != b.level || (a.side && b.side && a.side != b.side));
}

static struct edits count_edits(const struct ranking *ranking, struct slice name) {
  return edits_count(ranking->typed, ranking->length, name.text, name.length, ranking->limit);
}

static bool may_begin_with(void *context, struct slice beginning) {
  const struct ranking *ranking = context;
  return count_edits(ranking, beginning).to_a_beginning <= ranking->limit;
}

/* Only names as close as the closest are kept: the others would be noise beside it. */
static void consider(struct ranking *ranking, struct slice compared, struct slice name) {
  if (!compared.length || compared.length + ranking->limit < ranking->length) return;
  unsigned distance = count_edits(ranking, compared).to_whole;
  if (distance > ranking->limit || caches_differ(ranking->cache, cache_in(compared))) return;
  if (distance < ranking->limit) ranking->count = 0;
  ranking->limit = distance;
  for (size_t i = 0; i < ranking->count; i++)
    if (slice_spells(slice_of(ranking->nearest[i]), name, ".:_")) return;
  if (ranking->count < MAX_NEAREST)
    ranking->nearest[ranking->count++] = arena_copy(&ranking->names->arena, name.text, name.length);
}

static void consider_listed(void *context, const struct listed_name *listed) {
  struct slice name = slice_of(listed->name), inner = name;
  const char *colons = strstr(listed->name, "::");
  consider(context, name, name);
  consider(context, slice_of(listed->aliases), slice_of(listed->aliases));
  if (colons) consider(context, slice_of(colons + 2), slice_of(colons + 2));
  slice_take(&inner, '/');
  consider(context, slice_take(&inner, '/'), name);
}

static struct slice without_modifiers(struct slice text) {
  const char *colon;
  while ((colon = memrchr(text.text, ':', text.length)) &&
         modifiers_parse(slice_between(colon, slice_end(text)), &(struct modifiers){0}))
    text = slice_between(text.text, colon);
  return text;
}

static size_t rank(struct names *names, struct slice typed, const char *nearest[MAX_NEAREST]) {
  if (!typed.length || typed.length > EDITS_LONGEST) return 0;
  struct ranking ranking = {.names = names,
                            .cache = cache_in(typed),
                            .length = (unsigned)typed.length,
                            .nearest = nearest};
  ranking.limit = edits_least(MOST_EDITS, (ranking.length + 1) / 3);
  for (size_t i = 0; i < typed.length; i++) ranking.typed[i] = edits_fold(typed.text[i]);
  uint64_t kinds =
      ~(uint64_t)(TARE_KIND_GROUP | (slice_find(typed, ':') ? 0 : TARE_KIND_TRACEPOINT));
  names_list(names, kinds, &(struct name_visitor){consider_listed, &ranking, may_begin_with});
  return ranking.count;
}

/* How the generic names begin for a cache, or NULL. */
static const char *generic_word(struct cpu_cache cache) {
  if (cache.level == '1') return cache.side == 'i' ? "L1-icache" : "L1-dcache";
  return cache.level == '3' ? "LLC" : NULL;
}

size_t nearest_names(struct names *names, struct slice typed, const char *nearest[MAX_NEAREST]) {
  slice_skip(&typed, "perf::");
  typed = slice_trim(without_modifiers(typed));
  size_t count = rank(names, typed, nearest);
  const char *word = count ? NULL : generic_word(take_cache(&typed));
  return word ? rank(names, slice_of(arena_print(&names->arena, "%s-%.*s", word, QUOTED(typed))),
                     nearest)
              : count;
}
