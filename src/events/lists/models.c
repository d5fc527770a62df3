/* The public list of the CPUs that have presets. */
#include <errno.h>
#include <pthread.h>
#include <tare/events.h>

#include "events/tables/presets.h"
#include "support/error.h"

/* These last as long as the process. */
static struct names *owner;
static struct tare_cpu_model *models;
static int model_count;

static const char *keep(struct slice text) {
  return arena_copy(&owner->arena, text.text, text.length);
}

static void add_model(const struct section *section) {
  for (int i = 0; i < model_count; i++)
    if (slice_is(section->name, models[i].name)) return;
  const char *aliases = "";
  for (struct slice rest = section->heading[STATEMENT_ALIASES]; rest.length;)
    aliases = arena_print(&owner->arena, "%s%s%s", aliases, *aliases ? "," : "",
                          keep(slice_take(&rest, ',')));
  models[model_count++] = (struct tare_cpu_model){sizeof *models, keep(section->name),
                                                  keep(section->heading[STATEMENT_TITLE]), aliases};
}

static int find_models(void) {
  int error = names_open(&owner, false);
  if (error) return error;
  const struct presets *presets = presets_load(owner);
  models = arena_take(&owner->arena, presets->count * sizeof *models);
  for (size_t i = 0; i < presets->count && models; i++)
    if (presets->sections[i].heading[STATEMENT_MATCH].length) add_model(&presets->sections[i]);
  error = names_check(owner);
  if (error) {
    names_close(owner);
    owner = NULL;
    model_count = 0;
  }
  return error;
}

int tare_cpu_model_at(int index, const struct tare_cpu_model **model) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  if (!model) return fail(-EINVAL, "the address to put the model in is null.");
  pthread_mutex_lock(&mutex);
  int error = owner ? 0 : find_models();
  *model = index >= 0 && index < model_count ? &models[index] : NULL;
  pthread_mutex_unlock(&mutex);
  return error ? error : *model != NULL;
}
