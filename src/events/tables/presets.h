/* The sections of the preset files. If a user's file has a fault, that is stored in names->error,
 * and every lookup then finds nothing. */
#ifndef TARE_EVENTS_PRESETS_H
#define TARE_EVENTS_PRESETS_H

#include "events/names.h"
#include "events/pmu.h"
#include "events/tables/preset_file.h"

enum { MAX_CHAIN = 32 };

struct definition {
  struct statement statement;
  struct slice source;
  const struct section *section;
};

struct section {
  const struct preset_file *file;
  bool is_users;
  struct slice name, heading[HEADING_KINDS], body;
  const struct preset_entry *entries; /* of ours, for finding one definition without the rest */
  const struct preset_match *matches; /* of ours, for choosing one without parsing them all */
  bool is_indexed;
  struct definition *definitions;
  size_t count;
  const struct definition **slots; /* a hash table of the definitions that win */
  size_t slot_count;
};

/* `name` chooses the sections that apply. If it is empty, `identity` does. The vendor's list is
 * always chosen by `identity`. */
struct wanted_cpu {
  struct slice name;
  struct cpu_identity identity;
};

/* The sections for one core type, those that win first. */
struct chain {
  struct section *sections[MAX_CHAIN];
  unsigned count;
  const struct section *model; /* NULL for a CPU that no section matches */
  struct wanted_cpu cpu;
  bool is_chosen;  /* by a section's name, or by a section of the user's */
  bool knows_list; /* vendor_list_for() has filled in the next */
  const struct vendor_list *list;
};

struct presets {
  struct section *sections; /* users' first */
  size_t count;
  struct chain chains[MAX_CORE_TYPES];
};

/* Never NULL, though it may be empty. */
const struct presets *presets_load(struct names *names);

/* By its name or an alias. */
bool section_is_called(const struct section *section, struct slice name);

/* Whether the user has named files or a CPU, which may redefine any preset. */
bool presets_are_customised(const struct names *names);

#endif
