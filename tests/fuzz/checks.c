#include "checks.h"

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tare/events.h>
#include <unistd.h>

static bool parses_back(const struct tare_operand *operand, const struct tare_query *query) {
  struct tare_catalog *again;
  int count = tare_catalog_describe(&again, operand->canonical, query);
  const struct tare_operand *found = tare_catalog_operand(again, 0, 0);
  bool same = count == 1 && found && !tare_catalog_operand(again, 0, 1) &&
              found->type == operand->type && found->config == operand->config &&
              found->config1 == operand->config1 && found->config2 == operand->config2 &&
              (operand->type == UINT32_MAX || strcmp(found->modifiers, operand->modifiers) == 0);
  tare_catalog_close(again);
  return same;
}

static const char *check_entries(struct tare_catalog *catalog, int count,
                                 const struct tare_query *query) {
  const char *fault = count < 0 && !*tare_last_error() ? "a failure has no message" : NULL;
  for (int i = 0; i < count && !fault; i++) {
    const struct tare_entry *entry = tare_catalog_entry(catalog, i);
    if (!entry->error != !*entry->cause) fault = "an error and its cause do not come together";
    if (entry->kind != TARE_KIND_GROUP && !entry->error == !entry->operand_count)
      fault = "a name has both an error and operands, or neither";
    for (int n = 0; n < entry->operand_count && !fault; n++)
      if (!parses_back(tare_catalog_operand(catalog, i, n), query))
        fault = "an operand's canonical name does not give its encoding";
  }
  tare_catalog_close(catalog);
  return fault;
}

static const char *check_list(const char *list, const char *cpu) {
  struct tare_query query = {.size = sizeof query, .flags = TARE_QUERY_NO_PROBES, .cpu = cpu};
  struct tare_catalog *catalog;
  int count = tare_catalog_describe(&catalog, list, &query);
  return check_entries(catalog, count, &query);
}

const char *check_names(const char *data, size_t size) {
  static const char *const cpus[] = {NULL, "skx", "alderlake", "neoverse-n1"};
  char *list = strndup(size ? data : "", size);
  const char *fault = list ? check_list(list, cpus[size % 4]) : NULL;
  free(list);
  return fault;
}

static const char *check_value(const char *list) {
  struct tare_set *set;
  struct tare_detail details[TARE_MAX_EVENTS];
  if (tare_open(&set, list, NULL) < 0) return NULL;
  bool read = tare_start(set) == 0 && tare_details(set, details, sizeof *details) >= 0;
  bool missing = read && details->value == TARE_MISSING;
  bool agree = read && missing == (details->status == TARE_NOT_COUNTED) &&
               missing == !!isnan(details->real) && (!missing || *details->cause);
  tare_close(set);
  return agree ? NULL : "a formula's value, status and cause disagree";
}

const char *check_formula(const char *data, size_t size) {
  char *list;
  if (asprintf(&list, "x = %.*s", (int)size, size ? data : "") < 0) return NULL;
  const char *fault = check_list(list, NULL);
  /* Only software events are opened: these few characters rule out all others that are slow. */
  if (!fault && !strpbrk(list, ":\",")) fault = check_value(list);
  free(list);
  return fault;
}

const char *check_preset_file(const char *data, size_t size) {
  int fd = memfd_create("presets", MFD_CLOEXEC);
  if (fd < 0 || write(fd, data, size) != (ssize_t)size) return "the file could not be written";
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  setenv("TARE_PRESETS", path, 1);
  /* A one-letter pattern leaves out the many names that are built in. */
  struct tare_query query = {.size = sizeof query,
                             .kinds = TARE_KIND_VENDOR | TARE_KIND_METRIC | TARE_KIND_GROUP,
                             .pattern = "?",
                             .cpu = size % 2 ? "alderlake" : "skx"};
  struct tare_catalog *catalog;
  int count = tare_catalog_list(&catalog, &query);
  bool placeless = count == -EINVAL && !strstr(tare_last_error(), path);
  const char *fault = check_entries(catalog, count, &query);
  unsetenv("TARE_PRESETS");
  close(fd);
  return placeless ? "a broken file is refused without the place" : fault;
}
