/* Which sections of the preset files apply to a CPU, and what they define. A fault in a user's file
 * lands in names->error, and nothing is then found. */
#ifndef TARE_EVENTS_PRESETS_H
#define TARE_EVENTS_PRESETS_H

#include "events/names.h"
#include "events/preset_file.h"

enum { MAX_CHAIN = 32 };

struct definition {
  struct statement statement;
  struct span source;
  const struct section *section;
};

struct section {
  const struct preset_file *file;
  bool is_users;
  struct span name, heading[HEADING_KINDS], body;
  const struct preset_entry *entries; /* of ours, for finding one definition without the rest */
  const struct preset_match *matches; /* of ours, for choosing one without parsing them all */
  bool is_indexed;
  struct definition *definitions;
  size_t count;
  const struct definition **slots; /* a hash table of the definitions that win */
  size_t slot_count;
};

enum { OWN_STEPPING = -1 }; /* this machine's, which is asked for only if it matters */

/* A section's name, or else the identity, says which sections apply. The identity says which list.
 */
struct wanted_cpu {
  struct span name;
  struct cpu_identity identity;
  int stepping;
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

/* These kinds of statement have a namespace each. Events, formulas and absences share one. */
enum lookup { LOOKUP_VALUE, LOOKUP_DESCRIPTION, LOOKUP_GROUP };

/* Never NULL, though they may be empty. */
const struct presets *presets_load(struct names *names);
const struct chain *presets_chain(struct names *names, unsigned core_type);

/* The id of the chain's CPU, or the name that was chosen. */
const char *chain_cpu(struct names *names, const struct chain *chain);

/* This machine's CPU as tare_query.cpu takes it, or "" if its types of core are different models.
 */
void presets_identify_cpu(char text[CPU_TEXT_SIZE]);

/* By its name or an alias. */
bool section_is_called(const struct section *section, struct span name);

/* Reads the section's definitions, once. */
const struct section *presets_index(struct names *names, struct section *section);

const struct definition *presets_find(struct names *names, unsigned core_type, enum lookup lookup,
                                      struct span name);

/* The first core type's that has one. */
const struct definition *presets_find_on_any_type(struct names *names, enum lookup lookup,
                                                  struct span name);

/* In our own section for any CPU, which another may override. */
const struct definition *presets_find_general(struct names *names, struct span name);

/* False if either is NULL. */
bool definitions_agree(const struct definition *a, const struct definition *b);

/* A definition or description of the name for whatever CPU. */
const struct definition *presets_find_anywhere(struct names *names, struct span name);

/* Whether the user has named files or a CPU, which may redefine any preset. */
bool presets_are_customised(const struct names *names);

/* The vendor whose encodings apply: of the chosen CPU if there is one, else of this machine. */
struct span presets_vendor(struct names *names);

/* "file:line". */
const char *definition_place(struct names *names, const struct definition *definition);

/* A group's metrics, with commas between. */
const char *definition_members(struct names *names, const struct definition *group);

#endif
