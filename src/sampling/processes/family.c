#include "sampling/processes/family.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "kernel/syscalls.h"
#include "sampling/processes/facts.h"
#include "support/error.h"
#include "support/grow.h"

enum { PROC_PATH_SIZE = 64, FIRST_CHILDREN_BYTES = 1024 };

struct family_member *family_find(const struct family *family, pid_t pid) {
  if (!family->count || !family_has(family, pid)) return NULL;
  for (size_t i = family->count; i-- > 0;)
    if (family->members[i].pid == pid) return &family->members[i];
  return NULL;
}

static void flip_membership(struct family *family, pid_t pid) {
  family->is_member[pid / 64] ^= UINT64_C(1) << (pid % 64);
}

static void let_go(struct family *family, const struct family_member *member) {
  flip_membership(family, member->pid);
  family->departed_ns += member->own_ns + member->reaped_ns;
}

int family_add(struct family *family, pid_t pid) {
  if (!family->is_member && !(family->is_member = calloc(PID_LIMIT / 64, sizeof(uint64_t))))
    return fail_no_memory();
  if (pid <= 0 || pid >= PID_LIMIT || family_has(family, pid)) return 0;
  if (!GROW(family->members, family->capacity, family->count + 1)) return fail_no_memory();
  family->members[family->count++] = (struct family_member){.pid = pid};
  flip_membership(family, pid);
  return 0;
}

int family_add_child(struct family *family, pid_t parent, pid_t pid) {
  struct family_member *member = family_has(family, pid) ? NULL : family_find(family, parent);
  if (member) member->has_forked = true;
  return family_add(family, pid);
}

void family_remove(struct family *family, pid_t pid) {
  struct family_member *member = family_find(family, pid);
  if (!member) return;
  let_go(family, member);
  memmove(member, member + 1,
          (size_t)(family->members + --family->count - member) * sizeof *member);
}

void family_forget_ended(struct family *family, bool asks_all) {
  size_t kept = 0;
  for (size_t i = 0; i < family->count; i++) {
    struct family_member member = family->members[i];
    if (member.is_gone) {
      let_go(family, &member);
      continue;
    }
    member.is_gone = (asks_all || member.has_exited) && kill(member.pid, 0) < 0 && errno == ESRCH;
    family->members[kept++] = member;
  }
  family->count = kept;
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

int family_each_thread(const struct family *family, int (*visit)(pid_t, pid_t, void *),
                       void *context) {
  if (family->only_thread) return visit(getpid(), family->only_thread, context);
  int result = 0;
  for (size_t i = 0; i < family->count && !result; i++) {
    char path[PROC_PATH_SIZE];
    if (family->members[i].is_gone) continue;
    struct thread_walk walk = {family->members[i].pid, visit, context};
    snprintf(path, sizeof path, "/proc/%d/task", walk.pid);
    result = sys_list_directory(path, visit_thread, &walk);
    if (result == -ENOENT || result == -ESRCH) result = 0;
  }
  return result;
}

struct child_search {
  struct family *family;
  struct targets *threads;
};

/* The caller frees it. NULL if memory is short. */
static char *read_children(pid_t pid, pid_t tid) {
  char path[PROC_PATH_SIZE];
  snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, tid);
  for (size_t size = FIRST_CHILDREN_BYTES;; size *= 8) {
    char *text = malloc(size);
    ssize_t length = text ? sys_read_file(path, text, size) : 0;
    if (length < 0) *text = '\0';
    if (length < (ssize_t)size - 1) return text;
    free(text);
  }
}

static int add_thread_and_children(pid_t pid, pid_t tid, void *context) {
  const struct child_search *child_search = context;
  int error =
      child_search->threads ? targets_add(child_search->threads, (struct target){tid, -1}) : 0;
  if (child_search->family->only_thread || child_search->family->find_members) return error;
  char *children = read_children(pid, tid), *end;
  if (!children) return -ENOMEM;
  for (const char *text = children; !error; text = end) {
    pid_t child = (pid_t)strtol(text, &end, 10);
    if (end == text || *end != ' ') break;
    if (child != getpid()) error = family_add_child(child_search->family, pid, child);
  }
  free(children);
  return error;
}

/* Between bursts no record tells that an id has been used again, by a process or by a thread. */
static void remove_reused_ids(struct family *family) {
  for (size_t i = family->count; i-- > 0;) {
    struct family_member *member = &family->members[i];
    struct process_facts facts;
    if (!process_read_facts(member->pid, &facts)) continue;
    if (member->is_gone || (member->birth && member->birth != facts.birth))
      family_remove(family, member->pid);
    else
      member->birth = facts.birth;
  }
}

int family_threads(struct family *family, struct targets *threads) {
  if (!family->only_thread) remove_reused_ids(family);
  int error = family->find_members ? family->find_members(family) : 0;
  if (error || (family->find_members && !threads)) return error;
  error =
      family_each_thread(family, add_thread_and_children, &(struct child_search){family, threads});
  return error ? fail(error, "cannot list the program's threads: %s.", strerror(-error)) : 0;
}

void family_free(struct family *family) {
  free(family->cgroup);
  free(family->members);
  free(family->is_member);
}
