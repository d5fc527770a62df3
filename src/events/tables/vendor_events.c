#include "events/tables/vendor_events.h"

#include "events/tables/cores.h"
#include "events/tables/cpu_choice.h"
#include "events/tables/preset_chain.h"
#include "support/text.h"

const struct vendor_list *vendor_list_for(struct names *names, unsigned core_type) {
  if (!presets_chain(names, core_type)->count) return NULL;
  struct chain *chain = &names->presets->chains[core_type];
  if (chain->knows_list) return chain->list;
  const struct pmu *core = names->cores[core_type];
  chain->knows_list = true;
  chain->list = cpu_list(&chain->cpu, core);
  /* A model with no list borrows one only if the user has said which CPU it is like. */
  for (unsigned i = 0; i < chain->count && !chain->list && chain->is_chosen; i++) {
    struct wanted_cpu like = cpu_of_section(chain->sections[i], chain->sections[i]->name);
    chain->list = cpu_list(&like, core);
  }
  return chain->list;
}

bool vendor_find_on_core(struct names *names, unsigned core_type, struct slice name,
                         struct vendor_event *event) {
  return vendor_table_find(names, vendor_list_for(names, core_type), name, event) &&
         !event->pmu.length;
}

static const struct vendor_list *chips_list(struct names *names) {
  return slice_is(presets_vendor(names), "arm") ? vendor_list_of_chips() : NULL;
}

bool vendor_find_in_uncore(struct names *names, struct slice name, struct vendor_event *event) {
  return (vendor_table_find(names, vendor_list_for(names, 0), name, event) ||
          vendor_table_find(names, chips_list(names), name, event)) &&
         event->pmu.length;
}

bool vendor_find_on_pmu(struct names *names, const struct pmu *pmu, struct slice name,
                        struct vendor_event *event) {
  if (pmu->kind == PMU_CORE) return vendor_find_on_core(names, pmu->core_type, name, event);
  return vendor_find_in_uncore(names, name, event) && vendor_event_is_for(event, pmu);
}

/* "hisi_sccl,l3c" stands for such names as hisi_sccl1_l3c0. */
static bool has_numbered_parts(const char *name, struct slice parts) {
  while (parts.length) {
    struct slice part = slice_take(&parts, ',');
    if (strncmp(name, part.text, part.length) != 0) return false;
    for (name += part.length; text_is_digit(*name) || *name == '_';) name++;
  }
  return !*name;
}

static bool has_identifier(const struct pmu *pmu, struct slice identifiers) {
  char buffer[PMU_FILE_SIZE];
  const char *own = pmu_read(pmu, "", "identifier", "", buffer);
  while (own && identifiers.length) {
    struct slice wanted = slice_take(&identifiers, ',');
    if (strncmp(own, wanted.text, wanted.length) == 0) return true;
  }
  return false;
}

bool vendor_event_is_for(const struct vendor_event *event, const struct pmu *pmu) {
  struct slice wanted = event->pmu, name = slice_of(pmu->name);
  bool is_named = slice_find(wanted, ',')
                      ? has_numbered_parts(pmu->name, wanted)
                      : name.length >= wanted.length &&
                            memcmp(name.text, wanted.text, wanted.length) == 0 &&
                            (name.length == wanted.length || slice_equals(pmu_family(pmu), wanted));
  return is_named && (!event->identifiers.length || has_identifier(pmu, event->identifiers));
}

struct walk {
  struct names *names;
  const struct vendor_visitor *visitor;
  unsigned core_type;
};

static bool is_offered(const struct walk *walk, const struct vendor_event *event) {
  struct names *names = walk->names;
  if (event->pmu.length) {
    for (size_t i = 0; pmus_find_all(names) && i < names->pmu_count; i++)
      if (vendor_event_is_for(event, names->pmus[i])) return true;
    return names->absent_cpu && !event->identifiers.length;
  }
  char name[VENDOR_NAME_SIZE];
  struct vendor_event earlier;
  vendor_event_name(event, name);
  for (unsigned type = 0; type < walk->core_type; type++)
    if (vendor_find_on_core(names, type, slice_of(name), &earlier)) return false;
  return true;
}

static void visit_if_offered(void *context, const struct vendor_event *event) {
  const struct walk *walk = context;
  if (is_offered(walk, event)) walk->visitor->visit(walk->visitor->context, event);
}

static bool is_wanted(void *context, struct slice beginning) {
  const struct walk *walk = context;
  return walk->visitor->wants(walk->visitor->context, beginning);
}

void vendor_visit(struct names *names, const struct vendor_visitor *visitor) {
  struct walk walk = {names, visitor, 0};
  struct vendor_visitor filter = {visit_if_offered, is_wanted, &walk};
  for (; pmus_find_cores(names) && walk.core_type < names->core_count; walk.core_type++)
    vendor_table_visit(names, vendor_list_for(names, walk.core_type), &filter);
  vendor_table_visit(names, chips_list(names), &filter);
}
