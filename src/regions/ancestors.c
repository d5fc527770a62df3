#include "regions/ancestors.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "kernel/syscalls.h"
#include "support/text.h"

enum { PATH_SIZE = 40 };

static const char *path_of(char path[PATH_SIZE], pid_t pid, const char *file) {
  snprintf(path, PATH_SIZE, "/proc/%d/%s", pid, file);
  return path;
}

/* Fields are numbered as in proc(5). For those after the name, `text` starts just past it. */
static uint64_t stat_field(const char *text, int field) {
  for (int at = 2; *text && at < field; text++) at += *text == ' ';
  uint64_t number = 0;
  for (; text_is_digit(*text); text++) number = number * 10 + (uint64_t)(*text - '0');
  return number;
}

bool ancestor_read(pid_t pid, struct ancestor *ancestor) {
  enum { PID = 1, PARENT = 4, FLAGS = 9, START_TIME = 22, FORKED_WITHOUT_EXEC = 0x40 };
  char path[PATH_SIZE], text[1024];
  if (sys_read_file(pid ? path_of(path, pid, "stat") : "/proc/self/stat", text, sizeof text) <= 0)
    return false;
  char *name = strchr(text, '('), *name_end = strrchr(text, ')');
  if (!name || !name_end) return false;
  *name_end = '\0';
  *ancestor = (struct ancestor){.pid = (pid_t)stat_field(text, PID),
                                .parent = (pid_t)stat_field(name_end + 1, PARENT),
                                .birth = stat_field(name_end + 1, START_TIME),
                                .is_fork = stat_field(name_end + 1, FLAGS) & FORKED_WITHOUT_EXEC};
  TEXT_JOIN(ancestor->name, name + 1);
  return true;
}

bool ancestor_climb(struct ancestor *ancestor) {
  struct ancestor parent;
  /* One that is younger has only come by the parent's pid. */
  if (!ancestor->parent || !ancestor_read(ancestor->parent, &parent) ||
      parent.birth > ancestor->birth)
    return false;
  *ancestor = parent;
  return true;
}

int ancestor_search(const struct ancestor *ancestor, const char *file, char separator,
                    bool (*visit)(const char *entry, void *context), void *context) {
  char path[PATH_SIZE], *entry = NULL;
  FILE *stream = fopen(path_of(path, ancestor->pid, file), "re");
  if (!stream) return -1;
  size_t room = 0;
  int found = 0;
  while (!found && getdelim(&entry, &room, separator, stream) > 0) found = visit(entry, context);
  if (!found && !feof(stream)) found = -1;
  free(entry);
  fclose(stream);
  return found;
}

bool ancestors_share_program(const struct ancestor *a, const struct ancestor *b) {
  char path[PATH_SIZE];
  struct stat one, other;
  return stat(path_of(path, a->pid, "exe"), &one) == 0 &&
         stat(path_of(path, b->pid, "exe"), &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

/* FNV-1a. */
uint64_t id_of_text(const char *text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (; *text; text++) hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
  return hash ? hash : 1;
}

uint64_t ancestor_id(const struct ancestor *ancestor, const char *boot) {
  char text[96];
  snprintf(text, sizeof text, "%s %d %" PRIu64, boot, ancestor->pid, ancestor->birth);
  return id_of_text(text);
}
