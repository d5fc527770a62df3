/* The system calls on open groups. */
#ifndef TARE_COUNTERS_GROUP_H
#define TARE_COUNTERS_GROUP_H

#include "counters/set.h"
#include "counters/source.h"
#include "kernel/syscalls.h"

/* A source's read(), for perf events: the sum over the group's targets. */
int group_read_descriptors(const struct counter_set *set, const struct group *group,
                           uint64_t *words);

int group_fail(const struct counter_set *set, const char *action, int error);

/* Fills the group's words of a snapshot. Returns 0 or fail(). */
static inline int group_read(const struct counter_set *set, const struct group *group,
                             uint64_t *snapshot) {
  int error = group->source->read(set, group, snapshot + group->word);
  return error ? group_fail(set, "read", error) : 0;
}

/* Whether the group's enabled time does not move on a target. */
bool group_stands_still(const struct group *group, size_t target);

/* Whether the two would have to take turns on the counters, if they were different groups. */
bool groups_take_turns(const struct group *a, const struct group *b);

/* A group that the cache has on the PMU, or NULL. */
struct group *groups_find_live(const struct counter_set *set);

/* Enables or disables the group on every target. Returns 0 or the first negative errno. */
int group_switch(const struct group *group, bool on);

/* Hears of each set that is enabled or disabled, to know whether any of the process is. */
void groups_note_enabled(bool enabled);
bool groups_any_enabled(void);

void group_unmap(struct group *group);
void group_close(struct group *group);

/* These do the same for all of a set's groups. The first two return 0 or fail(). */
int groups_read(const struct counter_set *set, uint64_t *snapshot);
int groups_enable(const struct counter_set *set);
void groups_disable(const struct counter_set *set);
void groups_close(struct counter_set *set);

/* For a forked child, which has the descriptors but not the pages. */
void groups_forget_pages(struct counter_set *set);

#endif
