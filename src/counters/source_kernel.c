/* Tracepoints, and the events of PMUs outside the cores. */
#include "counters/group.h"
#include "counters/source.h"

static int map(const struct counter_set *set, struct group *group) {
  (void)set;
  group->path_reason = "only the kernel can read this PMU";
  return 0;
}

const struct count_source source_kernel = {.read = group_read_descriptors, .map = map};
