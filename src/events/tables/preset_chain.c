#include "events/tables/preset_chain.h"

#include <errno.h>
#include <stdio.h>

#include "events/tables/cores.h"
#include "events/tables/cpu_choice.h"
#include "support/error.h"

static bool chain_holds(const struct chain *chain, const struct section *section) {
  for (unsigned i = 0; i < chain->count; i++)
    if (chain->sections[i] == section) return true;
  return false;
}

static void extend_chain(struct names *names, struct chain *chain, struct section *section) {
  if (chain_holds(chain, section)) return;
  if (chain->count < MAX_CHAIN)
    chain->sections[chain->count++] = section;
  else
    names->error =
        fail(-E2BIG, "more than %d preset sections apply to this CPU. Join some in %.300s.",
             MAX_CHAIN, chain->sections[0]->file->path);
}

static bool may_join(const struct chain *chain, const struct section *section,
                     const struct pmu *core) {
  return section_suits(section, core) && !chain_holds(chain, section);
}

/* Ours name their parents in full, which spares a search of every section's aliases. */
static struct section *find_parent(const struct presets *presets, const struct chain *chain,
                                   const struct section *section, const struct pmu *core) {
  struct slice name = section->heading[STATEMENT_INHERITS];
  for (size_t i = 0; i < presets->count && name.length; i++) {
    struct section *other = &presets->sections[i];
    bool is_called = section->is_users ? section_is_called(other, name)
                                       : slice_equals(other->name, name) && !other->is_users;
    if (is_called && may_join(chain, other, core)) return other;
  }
  return NULL;
}

/* Adds a section and those that it inherits from. A user's section of the same name as one of ours
 * comes along with it. */
static void add_lineage(struct names *names, struct chain *chain, const struct pmu *core,
                        struct section *section) {
  const struct presets *presets = presets_load(names);
  while (section && !names->error && !chain_holds(chain, section)) {
    extend_chain(names, chain, section);
    for (struct section *other = presets->sections; other->is_users && !section->is_users; other++)
      if (section_is_called(section, other->name) && may_join(chain, other, core))
        extend_chain(names, chain, other);
    section = find_parent(presets, chain, section, core);
  }
}

static void put_users_first(struct chain *chain) {
  for (unsigned i = 1; i < chain->count; i++)
    for (unsigned j = i; j && chain->sections[j]->is_users > chain->sections[j - 1]->is_users;
         j--) {
      struct section *later = chain->sections[j];
      chain->sections[j] = chain->sections[j - 1];
      chain->sections[j - 1] = later;
    }
}

const struct chain *presets_chain(struct names *names, unsigned core_type) {
  static const struct chain none;
  const struct presets *presets = presets_load(names);
  if (!presets->count || !pmus_find_cores(names)) return &none;
  struct chain *chain = &names->presets->chains[core_type];
  if (chain->count) return chain;
  const struct pmu *core = names->cores[core_type];
  chain->cpu = cpu_wanted(names, core);
  struct slice *name = &chain->cpu.name; /* it may lie in the environment, which can change */
  *name = slice_of(arena_copy(&names->arena, name->text, name->length));
  struct section *users = cpu_section(presets, &chain->cpu, core, true);
  struct section *ours = cpu_section(presets, &chain->cpu, core, false);
  chain->model = ours ? ours : users;
  chain->is_chosen = users || name->length;
  add_lineage(names, chain, core, users);
  add_lineage(names, chain, core, ours);
  for (size_t i = 0; i < presets->count; i++)
    if (slice_is(presets->sections[i].name, "any") && section_suits(&presets->sections[i], core))
      extend_chain(names, chain, &presets->sections[i]);
  put_users_first(chain);
  return names->error ? &none : chain;
}

static void print_cpu(struct wanted_cpu cpu, char text[CPU_TEXT_SIZE]) {
  if (cpu.name.length)
    snprintf(text, CPU_TEXT_SIZE, "%.*s", QUOTED(cpu.name));
  else
    cpu_identity_print(&cpu.identity, text);
}

const char *chain_cpu(struct names *names, const struct chain *chain) {
  char text[CPU_TEXT_SIZE];
  print_cpu(chain->cpu, text);
  return arena_copy(&names->arena, text, strlen(text));
}

void presets_identify_cpu(char text[CPU_TEXT_SIZE]) {
  struct names *names;
  *text = '\0';
  bool is_known = names_open(&names, false) == 0 && pmus_find_cores(names);
  if (is_known) print_cpu(cpu_wanted(names, names->cores[0]), text);
  for (unsigned type = 1; is_known && type < names->core_count; type++) {
    char other[CPU_TEXT_SIZE];
    print_cpu(cpu_wanted(names, names->cores[type]), other);
    if (strcmp(text, other) != 0) *text = '\0';
  }
  names_close(names);
}

struct slice presets_vendor(struct names *names) {
  const struct chain *chain = presets_chain(names, 0);
  struct slice id = {0};
  for (unsigned i = 0; i < chain->count && !id.length; i++)
    id = chain->sections[i]->heading[STATEMENT_MATCH];
  if (!id.length) id = slice_of(chain_cpu(names, chain));
  return slice_take(&id, '-');
}
