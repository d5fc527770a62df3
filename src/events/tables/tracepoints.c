#include "events/tables/tracepoints.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel/syscalls.h"
#include "support/text.h"

enum { LONGEST_NAME = 200, LIST_BYTES = 1 << 20 };

static const char *const roots[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};

static int read_id(const char *root, const char *folder, uint64_t *id) {
  char path[LONGEST_NAME + 64], text[32];
  memcpy(stpcpy(stpcpy(stpcpy(path, root), "/events/"), folder), "/id", sizeof "/id");
  ssize_t length = sys_read_file(path, text, sizeof text);
  if (length < 0) return length == -EPERM || length == -EACCES ? -EACCES : -ENOENT;
  return slice_to_integer(slice_of(text_trim(text)), 10, id) ? 0 : -ENOENT;
}

static bool is_mounted(const char *root) {
  char path[64], text[2];
  snprintf(path, sizeof path, "%s/events/enable", root);
  return sys_read_file(path, text, sizeof text) != -ENOENT;
}

int tracepoint_id(struct slice name, uint64_t *id) {
  char folder[LONGEST_NAME] = "", lower[LONGEST_NAME] = "";
  unsigned colons = 0;
  if (name.length >= LONGEST_NAME) return -ENOENT;
  for (size_t i = 0; i < name.length; i++) {
    char c = name.text[i];
    if (!text_is_letter(c) && !text_is_digit(c) && (!c || !strchr("-:*?[]!", c))) return -ENOENT;
    colons += c == ':';
    folder[i] = (char)(c == ':' ? '/' : c);
    lower[i] = text_lower(folder[i]);
  }
  if (colons != 1 || *folder == '/' || folder[name.length - 1] == '/') return -ENOENT;
  for (size_t i = 0; i < COUNT_OF(roots); i++) {
    int error = read_id(roots[i], folder, id);
    if (error == -ENOENT) error = read_id(roots[i], lower, id);
    if (error != -ENOENT || is_mounted(roots[i])) return error;
  }
  return -ENODEV;
}

struct slice tracepoints_list(struct names *names) {
  char path[64], *buffer = names->tracepoints ? NULL : malloc(LIST_BYTES);
  for (size_t i = 0; buffer && i < COUNT_OF(roots) && !names->tracepoints; i++) {
    snprintf(path, sizeof path, "%s/available_events", roots[i]);
    ssize_t length = sys_read_file(path, buffer, LIST_BYTES);
    if (length > 0) names->tracepoints = arena_copy(&names->arena, buffer, (size_t)length);
  }
  free(buffer);
  if (!names->tracepoints) names->tracepoints = "";
  return slice_of(names->tracepoints);
}

bool tracepoint_is_glob(struct slice name) {
  struct slice rest = name, system = slice_take(&rest, ':');
  return system.length && rest.length && !slice_find(rest, ':') && slice_is_glob(name);
}

struct slice tracepoint_take_match(struct slice *list, struct slice glob) {
  while (list->length) {
    struct slice name = slice_take(list, '\n');
    if (slice_matches(name, glob)) return name;
  }
  return *list;
}
