/* The public calls that answer one name with a list of others. */
#include <errno.h>
#include <stdio.h>
#include <tare/events.h>

#include "events/name/listing.h"
#include "events/name/nearest.h"
#include "events/tables/cpu_choice.h"
#include "events/tables/preset_lookup.h"
#include "support/error.h"

static int give_list(struct names *names, int error, const char *text, char *list, size_t size) {
  if (!error) error = names_check(names);
  if (!error && !list && size) error = fail(-EINVAL, "the buffer for the list is null.");
  int length = error ? error : snprintf(list, size, "%s", text);
  names_close(names);
  return length;
}

static void add_group_name(void *context, const struct listed_name *listed) {
  char *known = context;
  size_t used = strlen(known);
  snprintf(known + used, ERROR_TEXT_SIZE - used, "%s%s", used ? ", " : "", listed->name);
}

int tare_group_members(const char *name, const char *cpu, char *list, size_t size) {
  struct names *names;
  int error = names_open(&names, false);
  if (!error) error = cpu_choose(names, cpu);
  struct slice wanted = slice_trim(slice_of(name ? name : ""));
  const struct definition *group =
      error ? NULL : presets_find_on_any_type(names, LOOKUP_GROUP, wanted);
  if (!error && !group && !names_check(names)) {
    char known[ERROR_TEXT_SIZE] = "";
    names_list(names, TARE_KIND_GROUP, &(struct name_visitor){add_group_name, known, NULL});
    error = fail(-ENOENT, "there is no group of metrics \"%.*s\". Use one of %s.", QUOTED(wanted),
                 known);
  }
  return give_list(names, error, group ? definition_members(names, group) : "", list, size);
}

int tare_nearest_names(const char *name, const char *cpu, char *list, size_t size) {
  struct names *names;
  const char *nearest[MAX_NEAREST], *text = "";
  int error = names_open(&names, false);
  if (!error) error = cpu_choose(names, cpu);
  size_t count = error ? 0 : nearest_names(names, slice_of(name ? name : ""), nearest);
  for (size_t i = 0; i < count; i++)
    text = arena_print(&names->arena, "%s%s%s", text, i ? "," : "", nearest[i]);
  return give_list(names, error, text, list, size);
}
