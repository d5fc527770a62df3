#include "sampling/family.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel/syscalls.h"
#include "sampling/identity.h"
#include "support/error.h"
#include "support/grow.h"

enum { PROC_PATH_SIZE = 64 };

struct member *family_find(const struct family *family, pid_t pid) {
  for (size_t i = 0; i < family->count; i++)
    if (family->members[i].pid == pid) return &family->members[i];
  return NULL;
}

int family_add(struct family *family, pid_t pid) {
  if (pid <= 0 || family_find(family, pid)) return 0;
  if (!GROW(family->members, family->capacity, family->count + 1)) return fail_no_memory();
  family->members[family->count++] = (struct member){.pid = pid};
  return 0;
}

void family_forget_ended(struct family *family) {
  for (size_t i = family->count; i-- > 0;)
    if (kill(family->members[i].pid, 0) < 0 && errno == ESRCH)
      family->members[i] = family->members[--family->count];
}

struct thread_walk {
  pid_t pid;
  int (*visit)(pid_t pid, pid_t tid, void *context);
  void *context;
};

static int visit_thread(const char *name, void *context) {
  const struct thread_walk *walk = context;
  return walk->visit(walk->pid, (pid_t)strtol(name, NULL, 10), walk->context);
}

/* Stops at a visit that returns nonzero. A visit may add members, which are then walked too. */
static int each_thread(const struct family *family, int (*visit)(pid_t, pid_t, void *),
                       void *context) {
  if (family->only_thread) return visit(getpid(), family->only_thread, context);
  int result = 0;
  for (size_t i = 0; i < family->count && !result; i++) {
    char path[PROC_PATH_SIZE];
    struct thread_walk walk = {family->members[i].pid, visit, context};
    snprintf(path, sizeof path, "/proc/%d/task", walk.pid);
    result = sys_list_directory(path, visit_thread, &walk);
    if (result == -ENOENT || result == -ESRCH) result = 0;
  }
  return result;
}

struct census {
  struct family *family;
  struct targets *threads;
};

static int enlist(pid_t pid, pid_t tid, void *context) {
  const struct census *census = context;
  int error = targets_add(census->threads, (struct target){tid, -1});
  if (census->family->only_thread) return error;
  char path[PROC_PATH_SIZE], children[8192], *end;
  snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, tid);
  if (sys_read_file(path, children, sizeof children) <= 0) return error;
  for (const char *text = children; !error; text = end) {
    pid_t child = (pid_t)strtol(text, &end, 10);
    if (end == text || *end != ' ') break;
    if (child != getpid()) error = family_add(census->family, child);
  }
  return error;
}

int family_threads(struct family *family, struct targets *threads) {
  int error = each_thread(family, enlist, &(struct census){family, threads});
  return error ? fail(error, "cannot list the program's threads: %s.", strerror(-error)) : 0;
}

static struct tare_record preexisting(struct tare_record record, pid_t pid, pid_t tid,
                                      uint64_t time) {
  record.flags = TARE_PREEXISTING;
  record.pid = pid, record.tid = tid, record.time = time;
  return record;
}

static void describe_mapping(char *line, pid_t pid, uint64_t time, struct sink *sink) {
  struct tare_mapping mapping = {
      .record = preexisting(RECORD_OF(mapping, TARE_RECORD_MAPPING), pid, pid, time)};
  char access[5], build_id[BUILD_ID_TEXT_SIZE];
  uint64_t end, inode;
  int path_at = 0;
  line[strcspn(line, "\n")] = '\0';
  if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.start,
             &end, access, &mapping.offset, &inode, &path_at) != 5 ||
      !strchr(access, 'x'))
    return;
  mapping.length = end - mapping.start;
  mapping.path = path_at && line[path_at] ? line + path_at : "//anon";
  identify_mapping(&mapping, inode, build_id);
  sink_put(sink, &mapping.record);
}

static void describe_mappings(pid_t pid, uint64_t time, struct sink *sink) {
  char path[PROC_PATH_SIZE], *line = NULL;
  size_t room = 0;
  snprintf(path, sizeof path, "/proc/%d/maps", pid);
  FILE *maps = fopen(path, "re");
  if (!maps) {
    if (errno != ENOENT)
      sink_note(sink, "The code that process %d had already loaded has no names: %s: %s.", pid,
                path, strerror(errno));
    return;
  }
  while (getline(&line, &room, maps) > 0) describe_mapping(line, pid, time, sink);
  free(line);
  fclose(maps);
}

struct naming {
  uint64_t time;
  struct sink *sink;
};

static int describe_thread(pid_t pid, pid_t tid, void *context) {
  const struct naming *naming = context;
  char path[PROC_PATH_SIZE], name[64];
  snprintf(path, sizeof path, "/proc/%d/task/%d/comm", pid, tid);
  ssize_t length = sys_read_file(path, name, sizeof name);
  if (length <= 0) return 0;
  name[length - 1] = '\0';
  struct tare_task task = {
      .record = preexisting(RECORD_OF(task, TARE_RECORD_NAME), pid, tid, naming->time),
      .name = name};
  sink_put(naming->sink, &task.record);
  return 0;
}

void family_describe(const struct family *family, uint64_t time, struct sink *sink) {
  each_thread(family, describe_thread, &(struct naming){time, sink});
  for (size_t i = 0; i < family->count; i++) describe_mappings(family->members[i].pid, time, sink);
}

struct translation {
  uint64_t pid_namespace;
  pid_t *pid, *tid;
};

/* The last number on the NSpid line is the id in the thread's own namespace. */
static int translate(pid_t pid, pid_t tid, void *context) {
  const struct translation *wanted = context;
  char path[PROC_PATH_SIZE], status[4096];
  struct stat file;
  snprintf(path, sizeof path, "/proc/%d/ns/pid", pid);
  if (stat(path, &file) < 0 || file.st_ino != wanted->pid_namespace) return 0;
  snprintf(path, sizeof path, "/proc/%d/task/%d/status", pid, tid);
  char *line = sys_read_file(path, status, sizeof status) > 0 ? strstr(status, "\nNSpid:") : NULL;
  if (!line) return 0;
  line[1 + strcspn(line + 1, "\n")] = '\0';
  const char *last = strrchr(line, '\t');
  if (!last || strtol(last, NULL, 10) != *wanted->tid) return 0;
  *wanted->pid = pid, *wanted->tid = tid;
  return 1;
}

bool family_translate(const struct family *family, uint64_t pid_namespace, pid_t *pid, pid_t *tid) {
  return each_thread(family, translate, &(struct translation){pid_namespace, pid, tid}) > 0;
}

void family_free(struct family *family) {
  free(family->members);
}
