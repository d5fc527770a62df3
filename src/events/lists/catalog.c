/* The public calls that list and describe names. */
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <tare/events.h>

#include "events/formulas/resolve.h"
#include "events/formulas/spelling.h"
#include "events/lists/list.h"
#include "events/lists/operand.h"
#include "events/lists/probe.h"
#include "events/lists/query.h"
#include "events/lists/stuck_events.h"
#include "events/name/listing.h"
#include "events/tables/generic.h"
#include "events/tables/preset_lookup.h"
#include "events/tables/presets.h"
#include "support/error.h"

enum { LONGEST_PATTERN = 1024 };

struct catalog_item {
  struct tare_entry entry;
  struct tare_operand *operands;
};

struct tare_catalog {
  struct event_list list; /* its `names` owns the items and their strings */
  struct catalog_item **items;
  size_t count;
  struct tare_query query;
  struct prober prober;
  const struct tare_entry *bare_tracepoint; /* the first, for TARE_QUERY_BARE_TRACEPOINTS */
};

static const char *keep(struct tare_catalog *catalog, const char *text) {
  return text ? arena_copy(&catalog->list.names->arena, text, strlen(text)) : "";
}

static void judge_entry(struct tare_catalog *catalog, const struct event *event,
                        struct tare_entry *entry) {
  struct probe_verdict verdict = {event->error, keep(catalog, event->cause)};
  bool tries = !catalog->list.names->absent_cpu && !(catalog->query.flags & TARE_QUERY_NO_PROBES);
  for (size_t i = 0; i < event->encoding_count && tries && !verdict.error; i++)
    verdict = probe_encoding(&catalog->prober, &event->encodings[i]);
  if (tries && !verdict.error && event_stays_at_zero(event))
    verdict = (struct probe_verdict){-EOPNOTSUPP, stays_at_zero_cause};
  entry->error = verdict.error;
  entry->cause = verdict.cause;
  entry->availability = availability_of(verdict.error);
  if (event->absent) entry->availability = TARE_ABSENT;
  if (event->unknown) entry->availability = TARE_UNKNOWN_NAME;
  if (!verdict.error && !tries) entry->availability = TARE_ELSEWHERE;
}

static struct catalog_item *add_item(struct tare_catalog *catalog,
                                     const struct listed_name *listed) {
  struct arena *arena = &catalog->list.names->arena;
  struct catalog_item **items =
      arena_grow(arena, catalog->items, catalog->count, sizeof(struct catalog_item *));
  struct catalog_item *item = items ? arena_take(arena, sizeof *item) : NULL;
  if (!item) return NULL;
  catalog->items = items;
  item->entry = (struct tare_entry){.size = sizeof item->entry,
                                    .name = keep(catalog, listed->name),
                                    .aliases = keep(catalog, listed->aliases),
                                    .description = keep(catalog, listed->description),
                                    .unit = "",
                                    .pmu = "",
                                    .formula = "",
                                    .source = "",
                                    .cause = "",
                                    .braces_modifiers = "",
                                    .kind = listed->kind};
  return items[catalog->count++] = item;
}

static void add_event(struct tare_catalog *catalog, const struct listed_name *listed,
                      const struct event *event) {
  struct catalog_item *item = add_item(catalog, listed);
  if (!item) return;
  struct tare_entry *entry = &item->entry;
  item->operands =
      arena_take(&catalog->list.names->arena, event->encoding_count * sizeof *item->operands);
  for (size_t i = 0; i < event->encoding_count && item->operands; i++) {
    item->operands[entry->operand_count++] = operand_of(catalog->list.names, &event->encodings[i]);
    entry->is_system_wide |= event->encodings[i].pmu->system_wide;
  }
  if (event->encoding_count) entry->pmu = event->encodings[0].pmu->name;
  entry->is_formula = event->is_formula;
  if (event->formula) entry->formula = event->formula;
  if (event->source) entry->source = event->source;
  if (event->kind == TARE_KIND_LIBPFM) entry->source = "libpfm4";
  if (event->braces_modifiers) entry->braces_modifiers = event->braces_modifiers;
  entry->braces = event->braces;
  entry->unit = event->unit;
  entry->is_fractional = event->program.fractional;
  entry->is_additive = event->program.additive;
  judge_entry(catalog, event, entry);
}

/* A group is as available as the best of its members. */
static void add_group(struct tare_catalog *catalog, const struct listed_name *listed) {
  struct names *names = catalog->list.names;
  const struct definition *group =
      presets_find_on_any_type(names, LOOKUP_GROUP, slice_of(listed->name));
  struct catalog_item *item = group ? add_item(catalog, listed) : NULL;
  if (!item) return;
  struct tare_entry *entry = &item->entry;
  struct event_list members = {.names = names};
  entry->formula = definition_members(names, group);
  entry->description = arena_print(&names->arena, "The metrics %.*s",
                                   (int)group->statement.text.length, group->statement.text.text);
  entry->error = event_list_fill(&members, entry->formula);
  if (entry->error) {
    entry->availability = TARE_UNKNOWN_NAME;
    entry->cause = keep(catalog, tare_last_error());
  }
  for (size_t i = 0; i < members.count && entry->availability != TARE_UNKNOWN_NAME; i++) {
    struct tare_entry member = *entry;
    judge_entry(catalog, &members.events[i], &member);
    if (i == 0 || !member.error) *entry = member;
  }
  members.names = NULL;
  event_list_free(&members);
}

static bool matches(const char *pattern, const char *name) {
  if (!*name) return false;
  return strpbrk(pattern, "*?[") ? fnmatch(pattern, name, FNM_CASEFOLD) == 0
                                 : strcasestr(name, pattern) != NULL;
}

static void add_bare_tracepoint(struct tare_catalog *catalog, const struct listed_name *listed) {
  struct catalog_item *item = add_item(catalog, listed);
  if (!item) return;
  const char *name = item->entry.name;
  item->entry = *catalog->bare_tracepoint;
  item->entry.name = name;
}

/* Each name is resolved as tare_open() would resolve it, so whatever is listed parses back. */
static void add_listed(void *context, const struct listed_name *listed) {
  struct tare_catalog *catalog = context;
  const char *pattern = catalog->query.pattern, *colons = strstr(listed->name, "::");
  if (!matches(pattern, listed->name) && !matches(pattern, listed->aliases) &&
      !(colons && matches(pattern, colons + 2)))
    return;
  if (listed->kind == TARE_KIND_GROUP) {
    add_group(catalog, listed);
    return;
  }
  bool bare =
      listed->kind == TARE_KIND_TRACEPOINT && catalog->query.flags & TARE_QUERY_BARE_TRACEPOINTS;
  if (bare && catalog->bare_tracepoint) {
    add_bare_tracepoint(catalog, listed);
    return;
  }
  size_t place = catalog->count;
  struct event event = {.name = (char *)keep(catalog, listed->name), .unit = ""};
  if (listed->kind == TARE_KIND_TRACEPOINT) event.kind = listed->kind; /* there are thousands */
  /* A user's broken definition stays, to show its fault. Other names that need more are dropped. */
  if (event_resolve(catalog->list.names, &event, "") == 0 && event.kind == listed->kind &&
      (!event.unknown || event.formula))
    add_event(catalog, listed, &event);
  free(event.cause);
  if (bare && place < catalog->count) {
    catalog->items[place]->entry.operand_count = 0;
    catalog->bare_tracepoint = &catalog->items[place]->entry;
  }
}

static int fail_no_address(void) {
  return fail(-EINVAL, "the address to put the catalog in is null.");
}

static int open_catalog(struct tare_catalog **result, const struct tare_query *given) {
  struct tare_catalog *catalog = *result = calloc(1, sizeof *catalog);
  if (!catalog) return fail_no_memory();
  struct tare_query *query = &catalog->query;
  int error = query_open(query, given, &catalog->list.names);
  catalog->prober =
      (struct prober){.names = catalog->list.names, .each = query->flags & TARE_QUERY_PROBE_EACH};
  return error;
}

static int finish(struct tare_catalog **catalog, int error) {
  if (!*catalog) return error;
  if (!error) error = names_check((*catalog)->list.names);
  if (!error) return (int)(*catalog)->count;
  tare_catalog_close(*catalog);
  *catalog = NULL;
  return error;
}

int tare_catalog_list(struct tare_catalog **result, const struct tare_query *given) {
  if (!result) return fail_no_address();
  int error = open_catalog(result, given);
  if (error || !*result) return finish(result, error);
  struct tare_catalog *catalog = *result;
  struct tare_query *query = &catalog->query;
  struct names *names = catalog->list.names;
  struct slice pattern = slice_trim(slice_of(query->pattern ? query->pattern : ""));
  if (pattern.length > LONGEST_PATTERN)
    return finish(result, fail(-E2BIG, "the pattern is longer than %d bytes.", LONGEST_PATTERN));
  query->pattern = arena_copy(&names->arena, pattern.text, pattern.length);
  names->suggestions_left = 0;
  presets_load(names);
  names_list(names, query->kinds ? query->kinds : UINT64_MAX,
             &(struct name_visitor){add_listed, catalog, NULL});
  return finish(result, 0);
}

static void describe_event(struct tare_catalog *catalog, const struct event *event) {
  struct names *names = catalog->list.names;
  struct slice name = spelling_of(names, slice_of(event->name), NO_OUTER_SPELLING).base;
  struct listed_name listed = {event->kind, event->name, "", names_description(names, name)};
  struct generic_event generic;
  if ((event->kind == TARE_KIND_GENERIC || event->kind == TARE_KIND_SOFTWARE) &&
      event->encoding_count && generic_event_of(&event->encodings[0].attr, &generic)) {
    listed.aliases = slice_is(name, generic.name) ? generic.alias : generic.name;
    listed.description = generic.description;
  }
  add_event(catalog, &listed, event);
}

int tare_catalog_describe(struct tare_catalog **result, const char *events,
                          const struct tare_query *given) {
  if (!result) return fail_no_address();
  int error = open_catalog(result, given);
  if (error || !*result) return finish(result, error);
  struct tare_catalog *catalog = *result;
  catalog->prober.each = true;
  catalog->list.expands_globs = catalog->query.flags & TARE_QUERY_EXPAND_GLOBS;
  presets_load(catalog->list.names);
  error = event_list_fill(&catalog->list, events);
  for (size_t i = 0; i < catalog->list.count && !error; i++)
    describe_event(catalog, &catalog->list.events[i]);
  return finish(result, error);
}

const struct tare_entry *tare_catalog_entry(const struct tare_catalog *catalog, int index) {
  return catalog && index >= 0 && (size_t)index < catalog->count ? &catalog->items[index]->entry
                                                                 : NULL;
}

const struct tare_operand *tare_catalog_operand(const struct tare_catalog *catalog, int entry,
                                                int index) {
  const struct tare_entry *found = tare_catalog_entry(catalog, entry);
  return found && index >= 0 && index < found->operand_count
             ? &catalog->items[entry]->operands[index]
             : NULL;
}

void tare_catalog_close(struct tare_catalog *catalog) {
  if (catalog) event_list_free(&catalog->list);
  free(catalog);
}

const char *tare_kind_name(int kind) {
  static const char *const names[] = {"generic",    "software", "sysfs",  "vendor", "libpfm4",
                                      "tracepoint", "preset",   "metric", "group",  "raw"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (kind == 1 << i) return names[i];
  return "unknown";
}

const char *tare_availability_name(int availability) {
  static const char *const names[] = {"available", "denied", "not supported", "absent",
                                      "not tried"};
  return availability >= 0 && availability < (int)COUNT_OF(names) ? names[availability] : "unknown";
}
