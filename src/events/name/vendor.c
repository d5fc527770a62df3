#include "events/name/vendor.h"

#include <errno.h>

#include "events/name/sysfs.h"
#include "events/tables/cores.h"
#include "events/tables/preset_chain.h"
#include "events/tables/vendor_events.h"

static void note_source(struct builder *builder, const struct vendor_list *list) {
  set_kind(builder, TARE_KIND_VENDOR);
  if (builder->depth || builder->event->source) return;
  builder->event->source = arena_print(&builder->names->arena, "the event list for %s%s%s",
                                       list->title, *list->version ? ", " : "", list->version);
}

static enum resolution add_in_uncore(struct builder *builder, const struct vendor_event *listed,
                                     const struct name_usage *usage) {
  struct names *names = builder->names;
  unsigned parts = 0;
  note_source(builder, listed->list);
  for (size_t i = 0; pmus_find_all(names) && i < names->pmu_count; i++)
    if (vendor_event_is_for(listed, names->pmus[i]) &&
        sysfs_add_listed(builder, names->pmus[i], listed, usage, &parts) != RESOLVED)
      return REFUSED;
  return parts ? RESOLVED : sysfs_add_listed_elsewhere(builder, listed, usage);
}

static bool is_as_listed(struct slice name, const struct vendor_event *listed) {
  return !listed->suffix.length || name.text[listed->heading.length] == '.';
}

static enum resolution resolve(struct builder *builder, struct slice name, bool loosely,
                               const struct name_usage *usage) {
  struct names *names = builder->names;
  struct vendor_event listed;
  const struct pmu *lacking = NULL;
  unsigned parts = 0;
  for (unsigned type = 0; pmus_find_cores(names) && type < names->core_count; type++) {
    if (!usage_covers(usage, type)) continue;
    if (!vendor_find_on_core(names, type, name, &listed) ||
        (!loosely && !is_as_listed(name, &listed))) {
      lacking = names->cores[type];
      continue;
    }
    note_source(builder, listed.list);
    if (sysfs_add_listed(builder, names->cores[type], &listed, usage, &parts) != RESOLVED)
      return REFUSED;
  }
  if (!parts)
    return vendor_find_in_uncore(names, name, &listed) && (loosely || is_as_listed(name, &listed))
               ? add_in_uncore(builder, &listed, usage)
               : NOT_FOUND;
  /* By itself it may belong to one type, but a preset that left a type out would look whole. */
  if (!lacking || !builder->depth) return RESOLVED;
  return refuse_absent(builder, "it needs %.*s, which the %s cores lack", QUOTED(name),
                       lacking->name);
}

enum resolution vendor_resolve(struct builder *builder, struct slice name,
                               const struct name_usage *usage) {
  return resolve(builder, name, true, usage);
}

enum resolution vendor_resolve_as_listed(struct builder *builder, struct slice name,
                                         const struct name_usage *usage) {
  return slice_find(name, ':') ? NOT_FOUND : resolve(builder, name, false, usage);
}

enum resolution vendor_explain_absence(struct builder *builder, struct slice name,
                                       const struct name_usage *usage) {
  struct names *names = builder->names;
  const struct vendor_list *owner = vendor_table_owner(names, name);
  if (!owner) return NOT_FOUND;
  set_kind(builder, TARE_KIND_VENDOR);
  const char *subject = subject_of_cause(builder, name);
  builder->event->absent = builder->depth > 0;
  struct vendor_event unused;
  for (unsigned type = 0; usage->core_type >= 0 && type < names->core_count; type++)
    if (vendor_find_on_core(names, type, name, &unused))
      return refuse_here(builder, -ENOENT, "%s is an event of the %s cores, and not of the %s ones",
                         subject, names->cores[type]->name, names->cores[usage->core_type]->name);
  const char *advice = "`tare list` shows what can be counted here";
  if (!vendor_list_for(names, 0))
    advice = arena_print(&names->arena, "tare has no list for this one (%s). %s",
                         chain_cpu(names, presets_chain(names, 0)), advice);
  return refuse_here(builder, -ENOENT, "%s is an event of another CPU, such as %s. %s", subject,
                     owner->title, advice);
}

/* Linux works around the first two. The others mark retired instructions and branches, which have
 * to agree with the kernel's generic events. */
static bool casts_doubt(struct slice errata) {
  struct slice tolerated = slice_of("HSD29,HSM30,HSD11,HSD140,HSD143,BDM11,BDM55,SKL044,SKL091");
  while (errata.length)
    if (!slice_lists(tolerated, slice_take(&errata, ','))) return true;
  return false;
}

void vendor_judge_errata(struct builder *builder) {
  struct event *event = builder->event;
  for (size_t i = 0; i < event->encoding_count; i++) {
    const struct vendor_event *listed = event->encodings[i].listed;
    if (!listed || !casts_doubt(listed->errata)) continue;
    char name[VENDOR_NAME_SIZE], buffer[VENDOR_NAME_SIZE];
    vendor_event_name(listed, name);
    if (listed->miscounts) {
      struct slice terms = vendor_event_terms(listed, buffer);
      refuse_here(builder, -EOPNOTSUPP,
                  "%s miscounts %s (%.*s). To count that all the same, write cpu/%.*s/",
                  listed->list->title, name, QUOTED(listed->errata), QUOTED(terms));
      return;
    }
    event->doubt = arena_print(&builder->names->arena, "%s may miscount %s (errata %.*s)",
                               listed->list->title, name, QUOTED(listed->errata));
  }
}
