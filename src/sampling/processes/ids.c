#include "sampling/processes/ids.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "kernel/syscalls.h"

enum { PROC_PATH_SIZE = 64, KNOWN_THREADS = 4096 };

bool process_has_ended(pid_t pid) {
  return pid > 0 && kill(pid, 0) < 0 && errno == ESRCH;
}

/* The last number on a line of a thread's status, or -1. */
static pid_t read_id(pid_t pid, pid_t tid, const char *key) {
  char path[PROC_PATH_SIZE], status[4096];
  snprintf(path, sizeof path, "/proc/%d/task/%d/status", pid, tid);
  char *line = sys_read_file(path, status, sizeof status) > 0 ? strstr(status, key) : NULL;
  char *end = line ? strchr(line + 1, '\n') : NULL;
  if (!end) return -1;
  *end = '\0';
  const char *last = strrchr(line, '\t');
  return last ? (pid_t)strtol(last, NULL, 10) : -1;
}

pid_t process_parent(pid_t pid) {
  pid_t parent = read_id(pid, pid, "\nPPid:");
  /* A process that is being reaped shows none. */
  return parent == 0 && process_has_ended(pid) ? -1 : parent;
}

uint64_t process_pid_namespace(pid_t pid) {
  char path[PROC_PATH_SIZE];
  struct stat file;
  snprintf(path, sizeof path, "/proc/%d/ns/pid", pid);
  return stat(path, &file) == 0 ? file.st_ino : 0;
}

pid_t process_translate(const struct family *family, uint64_t pid_namespace, pid_t inner) {
  for (size_t i = 0; i < family->count; i++) {
    pid_t pid = family->members[i].pid;
    if (process_pid_namespace(pid) == pid_namespace && read_id(pid, pid, "\nNSpid:") == inner)
      return pid;
  }
  return 0;
}

struct known_thread {
  pid_t tid, inner;
};

struct inner_id_search {
  struct known_thread *table;
  pid_t pid, inner;
};

static int try_thread(const char *name, void *context) {
  const struct inner_id_search *search = context;
  pid_t tid = (pid_t)strtol(name, NULL, 10);
  struct known_thread *known = &search->table[(unsigned)tid % KNOWN_THREADS];
  if (known->tid != tid || known->inner == search->inner)
    *known = (struct known_thread){tid, read_id(search->pid, tid, "\nNSpid:")};
  return known->inner == search->inner ? tid : 0;
}

pid_t thread_translate(struct known_threads *known, pid_t pid, pid_t inner) {
  char path[PROC_PATH_SIZE];
  if (!known->table && !(known->table = calloc(KNOWN_THREADS, sizeof *known->table))) return 0;
  snprintf(path, sizeof path, "/proc/%d/task", pid);
  int tid =
      sys_list_directory(path, try_thread, &(struct inner_id_search){known->table, pid, inner});
  return tid > 0 ? tid : 0;
}

void known_threads_free(struct known_threads *known) {
  free(known->table);
}
