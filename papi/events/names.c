#include "events/names.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tare/events.h>

#include "events/components.h"
#include "events/energy.h"
#include "library.h"

static const char *const preset_names[] = {
#define PRESET(name, classes) [name##_idx] = #name,
#include "events/presets.def"
#undef PRESET
};

struct native {
  const char *name;
  int code, component;
};

/* The library's lock guards these. */
static struct native **natives;
static size_t native_count, native_capacity;
static void *natives_by_name;

static const struct native *native_of(int code) {
  size_t index = (size_t)(code & PAPI_UE_AND_MASK);
  library_lock();
  const struct native *native = IS_NATIVE(code) && index < native_count ? natives[index] : NULL;
  library_unlock();
  return native;
}

const char *event_name(int code) {
  int index = code & PAPI_PRESET_AND_MASK;
  if (IS_PRESET(code)) return index < library_preset_count ? preset_names[index] : NULL;
  const struct native *native = native_of(code);
  return native ? native->name : NULL;
}

int event_check(int code) {
  if (event_name(code)) return PAPI_OK;
  if (IS_PRESET(code)) return refuse(PAPI_ENOTPRESET, NULL);
  return refuse(code & PAPI_UE_MASK ? PAPI_ENOEVNT : PAPI_EINVAL,
                "no event has that code. PAPI_event_name_to_code() gives codes.");
}

static int compare_names(const void *left, const void *right) {
  return strcmp(((const struct native *)left)->name, ((const struct native *)right)->name);
}

static const struct native *find_native(const char *name) {
  library_lock();
  struct native **found = tfind(&(struct native){.name = name}, &natives_by_name, compare_names);
  const struct native *native = found ? *found : NULL;
  library_unlock();
  return native;
}

static const struct native *add_native(const char *name, int component) {
  if (native_count == native_capacity) {
    size_t capacity = 2 * native_capacity + 16;
    struct native **grown = realloc(natives, capacity * sizeof(struct native *));
    if (!grown) return NULL;
    natives = grown;
    native_capacity = capacity;
  }
  size_t size = strlen(name) + 1;
  struct native *native = malloc(sizeof *native + size);
  if (!native) return NULL;
  *native = (struct native){memcpy(native + 1, name, size), PAPI_NATIVE_MASK | (int)native_count,
                            component};
  if (tsearch(native, &natives_by_name, compare_names)) return natives[native_count++] = native;
  free(native);
  return NULL;
}

int native_code(const char *name, int component, int *code) {
  library_lock();
  const struct native *native = find_native(name);
  if (!native) native = add_native(name, component);
  library_unlock();
  if (native) *code = native->code;
  return native ? PAPI_OK : refuse(PAPI_ENOMEM, NULL);
}

int native_code_count(void) {
  library_lock();
  int count = (int)native_count;
  library_unlock();
  return count;
}

int name_take_cpu(const char *name, char *plain) {
  const char *setting = strcasestr(name, ":cpu="),
             *digits = setting ? setting + strlen(":cpu=") : "";
  size_t count = strspn(digits, "0123456789");
  if (count < 1 || count > 6 || (digits[count] && digits[count] != ':')) {
    stpcpy(plain, name);
    return -1;
  }
  stpcpy(mempcpy(plain, name, (size_t)(setting - name)), digits + count);
  return (int)strtol(digits, NULL, 10);
}

void name_drop_pinning(char *name) {
  static const char *const spellings[] = {":pinned", ":pinned=1", ":pinned=y", ":pinned=t"};
  for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
    char *found = strcasestr(name, spellings[i]);
    const char *rest = found ? found + strlen(spellings[i]) : NULL;
    if (rest && (!*rest || *rest == ':')) memmove(found, rest, strlen(rest) + 1);
  }
}

int event_describe(const char *name, struct tare_catalog **catalog) {
  char plain[strlen(name) + 1];
  name_take_cpu(name, plain);
  struct tare_query query = {.size = sizeof query, .flags = TARE_QUERY_NO_PROBES};
  return tare_catalog_describe(catalog, plain, &query);
}

bool event_is_derived(int code) {
  struct tare_catalog *catalog;
  if (event_describe(event_name(code), &catalog) < 0) return false;
  bool derived = tare_catalog_entry(catalog, 0)->is_formula;
  tare_catalog_close(catalog);
  return derived;
}

static int look_up_native(const char *name, int *code) {
  struct tare_catalog *catalog;
  int result = event_describe(name, &catalog);
  if (is_shortage(result)) return refuse_as_tare(result);
  if (result < 0) return refuse(PAPI_ENOEVNT, tare_last_error());
  const struct tare_entry *entry = tare_catalog_entry(catalog, 0);
  if (result != 1 || strpbrk(name, "{}"))
    result = refuse(PAPI_ENOEVNT, "name one event at a time.");
  else if (is_shortage(entry->error))
    result = check_shortage(entry->error);
  else if (entry->availability == TARE_UNKNOWN_NAME)
    result = refuse(PAPI_ENOEVNT,
                    "no event has that name. papi_native_avail and `tare list` show the names.");
  else if (entry->is_fractional)
    result = refuse(PAPI_ENOEVNT, "its value is not a whole number. tare_details() can give it.");
  else
    result = native_code(name, component_of_entry(entry), code);
  tare_catalog_close(catalog);
  return result;
}

static int look_up_energy(const char *name, int *code) {
  int error = energy_prepare();
  if (error) return error;
  const struct energy_event *event = energy_named(name);
  return event ? native_code(event->name, event->component, code)
               : refuse(PAPI_ENOEVNT, energy_cause_of_absence());
}

/* Copies a name without the space around it. libtare's names also lose their "component:::". */
static void clean_name(const char *given, char *name) {
  while (isspace((unsigned char)*given)) given++;
  for (int i = 0; i < COMPONENT_COUNT; i++) {
    if (component_is_energy(i)) continue;
    size_t length = strlen(components[i].name);
    if (strncasecmp(given, components[i].name, length) == 0 &&
        strncmp(given + length, ":::", 3) == 0)
      given += length + 3;
  }
  char *end = stpcpy(name, given);
  while (end > name && isspace((unsigned char)end[-1])) *--end = '\0';
}

int PAPI_event_name_to_code(const char *name, int *code) {
  if (!name || !code) return refuse_null();
  int error = library_check();
  if (error) return error;
  char clean[PAPI_HUGE_STR_LEN];
  if (strnlen(name, sizeof clean) == sizeof clean)
    return refuse(PAPI_ENOEVNT, "an event's name has at most 1023 bytes.");
  clean_name(name, clean);
  for (int index = 0; index < library_preset_count && strncasecmp(clean, "PAPI_", 5) == 0;
       index++) {
    if (strcasecmp(clean, preset_names[index]) != 0) continue;
    *code = PAPI_PRESET_MASK | index;
    return PAPI_OK;
  }
  if (is_energy_name(clean)) return look_up_energy(clean, code);
  const struct native *native = find_native(clean);
  if (!native) return look_up_native(clean, code);
  *code = native->code;
  return PAPI_OK;
}

int PAPI_event_code_to_name(int code, char *name) {
  if (!name) return refuse_null();
  int error = event_check(code);
  if (error) return error;
  const char *found = event_name(code);
  if (strlen(found) >= PAPI_MAX_STR_LEN)
    return refuse(PAPI_EBUF, "the name is too long for this call. Use PAPI_get_event_info().");
  memcpy(name, found, strlen(found) + 1);
  return PAPI_OK;
}

int PAPI_get_event_component(int code) {
  const struct native *native = native_of(code);
  if (native) return native->component;
  return event_name(code) ? COMPONENT_CPU : refuse(PAPI_ENOEVNT, "no event has that code.");
}
