#include "sampling/preexisting.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "kernel/syscalls.h"
#include "sampling/file_identity.h"
#include "support/grow.h"
#include "support/hash.h"

enum { PROC_PATH_SIZE = 64 };

static struct tare_record preexisting(struct tare_record record, pid_t pid, pid_t tid,
                                      uint64_t time) {
  record.flags = TARE_PREEXISTING;
  record.pid = pid, record.tid = tid, record.time = time;
  return record;
}

/* Of a line in /proc/PID/maps. */
static bool is_code(const char *line) {
  const char *access = strchr(line, ' ');
  return access && strnlen(access, 4) == 4 && access[3] == 'x';
}

static void describe_mapping(const char *line, pid_t pid, pid_t tid, uint64_t time,
                             struct sink *sink) {
  struct tare_mapping mapping = {0};
  mapping.record = preexisting(RECORD_OF(mapping, TARE_RECORD_MAPPING), pid, tid, time);
  char build_id[BUILD_ID_TEXT_SIZE];
  uint64_t end, inode;
  int path_at = 0;
  if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.start,
             &end, &mapping.offset, &inode, &path_at) != 4)
    return;
  mapping.length = end - mapping.start;
  mapping.path = path_at && line[path_at] ? line + path_at : "//anon";
  identify_mapping(&mapping, inode, build_id);
  sink_put(sink, &mapping.record);
}

/* The lines about code, each with a NUL for its end. */
struct code_lines {
  char *text;
  size_t length, capacity;
};

struct code_search {
  struct code_lines lines;
  pid_t tid; /* that showed them */
  struct sink *sink;
};

/* A thread that has ended shows no mappings, even if it is the main one. Returns whether the search
 * is over. */
static int read_code_lines(pid_t pid, pid_t tid, void *context) {
  struct code_search *search = context;
  struct code_lines lines = {0};
  char path[PROC_PATH_SIZE], *line = NULL;
  size_t room = 0;
  if (pid == getpid())
    snprintf(path, sizeof path, "/proc/thread-self/maps");
  else
    snprintf(path, sizeof path, "/proc/%d/task/%d/maps", pid, tid);
  FILE *maps = fopen(path, "re");
  int error = maps || errno == ENOENT || errno == ESRCH ? 0 : errno;
  for (ssize_t length; maps && !error && (length = getline(&line, &room, maps)) > 0;) {
    if (!is_code(line)) continue;
    line[length - 1] = '\0';
    if (!GROW(lines.text, lines.capacity, lines.length + (size_t)length)) {
      error = ENOMEM;
    } else {
      memcpy(lines.text + lines.length, line, (size_t)length);
      lines.length += (size_t)length;
    }
  }
  if (error)
    sink_note(search->sink, "The code that process %d had already loaded has no names: %s: %s.",
              pid, path, strerror(error));
  free(line);
  if (maps) fclose(maps);
  search->lines = lines;
  search->tid = tid;
  return error || lines.length;
}

/* Identifying the files is the costly part, so it is left out where nothing has changed. */
static void describe_mappings(const struct family *alone, uint64_t time, struct sink *sink) {
  struct family_member *member = alone->members;
  struct code_search search = {.sink = sink};
  if (!read_code_lines(member->pid, member->pid, &search))
    family_each_thread(alone, read_code_lines, &search);
  struct code_lines lines = search.lines;
  uint64_t hash = hash_bytes(lines.text, lines.length);
  for (size_t at = 0; hash != member->maps_hash && at < lines.length;
       at += strlen(lines.text + at) + 1)
    describe_mapping(lines.text + at, member->pid, search.tid, time, sink);
  member->maps_hash = hash;
  free(lines.text);
}

struct naming {
  uint64_t time;
  struct sink *sink;
};

static int describe_thread(pid_t pid, pid_t tid, void *context) {
  const struct naming *naming = context;
  char path[PROC_PATH_SIZE], name[64];
  if (pid == getpid())
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", tid);
  else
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

void preexisting_describe(struct family *family, uint64_t time, struct sink *sink) {
  for (struct family_member *member = family->members; member < family->members + family->count;
       member++) {
    bool has_slept = member->maps_hash && member->own_ns == member->described_ns && member->own_ns;
    if (member->is_gone || has_slept) continue;
    struct family alone = {.members = member, .count = 1, .only_thread = family->only_thread};
    family_each_thread(&alone, describe_thread, &(struct naming){time, sink});
    describe_mappings(&alone, time, sink);
    member->described_ns = member->own_ns;
  }
}
