/* Checks what a caller asks of a sampler, and fills in the defaults. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "sampling/sampler.h"
#include "support/error.h"
#include "support/sized.h"

#define DEFAULT_BUDGET 0.01
#define KNOWN_SAMPLE_FLAGS ((uint64_t)TARE_SAMPLE_ALL * 2 - 1)

enum {
  MAX_RING_BYTES = 1 << 30,
  MAX_STACK_BYTES = 60 << 10, /* a whole record must be below 64 KiB */
};

static int check_targets(const struct tare_sampler_options *options) {
  if (options->more_pid_count && (!options->more_pids || !options->pid))
    return fail(-EINVAL, "more_pid_count needs more_pids, and a first process in pid.");
  for (uint64_t i = 0; i <= options->more_pid_count; i++) {
    int64_t pid = i ? options->more_pids[i - 1] : options->pid;
    if (pid < (i > 0) || pid > INT_MAX)
      return fail(-EINVAL, "%" PRId64 " is not the id of a process.", pid);
  }
  if (options->flags & TARE_SAMPLE_ON_EXEC && (!options->pid || options->more_pid_count))
    return fail(-EINVAL, "TARE_SAMPLE_ON_EXEC needs the pid of one other process.");
  if (options->flags & TARE_SAMPLE_ALL ? options->pid : options->cgroup != NULL)
    return fail(-EINVAL, "TARE_SAMPLE_ALL takes the place of a pid, and a cgroup needs it.");
  if (options->flags & TARE_SAMPLE_ALL && options->flags & TARE_SAMPLE_PER_THREAD)
    return fail(-EINVAL, "a machine or a cgroup is sampled on whole CPUs, and not per thread.");
  if (options->flags & TARE_SAMPLE_ALL && !options->cgroup && options->request_events)
    return fail(-EINVAL, "events are counted at marks, which are not sought on a whole machine.");
  return 0;
}

int sampler_copy_options(struct tare_sampler_options *options,
                         const struct tare_sampler_options *given) {
  int error = sized_copy_in(options, sizeof *options, given, "tare_sampler_options");
  if (error) return error;
  if (options->flags & ~KNOWN_SAMPLE_FLAGS)
    return fail(-EINVAL,
                "the sampler's flags hold a bit that this libtare lacks. Use TARE_SAMPLE_*.");
  if (!(options->budget >= 0 && options->budget <= 1))
    return fail(-EINVAL, "a budget of %g is not a share above 0 and at most 1. 2%% is 0.02.",
                options->budget);
  if (options->rate && (options->budget > 0 || options->period))
    return fail(-EINVAL, "a rate leaves no room for a budget or a period. Give one of them.");
  if (options->period > INT64_MAX / 2)
    return fail(-EINVAL, "a period of %" PRIu64 " is longer than the kernel takes.",
                options->period);
  if ((error = check_targets(options))) return error;
  if (options->ring_bytes > MAX_RING_BYTES)
    return fail(-EINVAL, "a ring of %" PRIu64 " bytes is over the limit of 1 GiB.",
                options->ring_bytes);
  if (options->stack_bytes > MAX_STACK_BYTES)
    return fail(-EINVAL, "%" PRIu64 " bytes of stack are over the limit of 60 KiB.",
                options->stack_bytes);
  /* Looking through every process's descriptors would take the whole budget. */
  if (options->probes || (options->flags & TARE_SAMPLE_ALL && !options->cgroup))
    options->flags &= ~(uint64_t)TARE_SAMPLE_MARKS;
  if (!(options->flags & TARE_SAMPLE_SWITCHES) ||
      !(options->flags & TARE_SAMPLE_MARKS || options->probes))
    options->flags &= ~(uint64_t)TARE_SAMPLE_WAITS;
  options->stack_bytes = (options->stack_bytes + 7) / 8 * 8;
  if (!options->rate && !options->period && options->budget == 0) options->budget = DEFAULT_BUDGET;
  return 0;
}
