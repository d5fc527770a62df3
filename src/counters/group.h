/* The system calls on open groups. */
#ifndef TARE_COUNTERS_GROUP_H
#define TARE_COUNTERS_GROUP_H

#include "counters/set.h"
#include "kernel/syscalls.h"

static inline size_t group_bytes(const struct group *group) {
  return (WORD_COUNTS + group->size) * sizeof(uint64_t);
}

int group_read_fully(const struct set *set, const struct group *group, uint64_t *words);

/* Fills the group's words of a snapshot, summed over its targets. Returns 0 or fail(). */
static inline int group_read(const struct set *set, const struct group *group, uint64_t *snapshot) {
  uint64_t *words = snapshot + group->word;
  if (__builtin_expect(group->target_count == 1 && !group->has_rusage, 1) &&
      sys_perf_read(group->fds[0], words, group_bytes(group)) == (ssize_t)group_bytes(group) &&
      words[WORD_HEALTH] == group->size)
    return 0;
  return group_read_fully(set, group, words);
}

/* Enables or disables the group on every target. Returns 0 or the first negative errno. */
int group_switch(const struct group *group, bool on);

/* The only way to change set->enabled, so that it is known whether any set of the process is. */
void groups_note_enabled(struct set *set, bool enabled);
bool groups_any_enabled(void);

void group_unmap(struct group *group);
void group_close(struct group *group);

/* These do the same for all of a set's groups. The first two return 0 or fail(). */
int groups_read(const struct set *set, uint64_t *snapshot);
int groups_enable(struct set *set);
void groups_disable(struct set *set);
void groups_close(struct set *set);

#endif
