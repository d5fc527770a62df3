#include "sampling/opening.h"

#include <errno.h>
#include <string.h>

#include "kernel/diagnosis.h"
#include "kernel/syscalls.h"
#include "support/error.h"
#include "support/grow.h"

enum { FORMAT_LOST = 1 << 4 }; /* since Linux 6.0 */

/* Gives up, one by one, what older kernels do not know. */
static int open_event(struct sample_source *source, struct target target,
                      struct open_source *opened) {
  struct perf_event_attr *attr = &source->attr;
  int error = source_open(source, target, opened);
  if (error != -EINVAL || !(attr->read_format & FORMAT_LOST || attr->build_id)) return error;
  if (attr->read_format & FORMAT_LOST)
    attr->read_format &= ~(uint64_t)FORMAT_LOST;
  else
    attr->build_id = 0;
  return open_event(source, target, opened);
}

static int send_to_ring(struct opening *opening, int fd, const struct cpu_ring *ring) {
  int error = sys_perf_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)ring->fd);
  if (!error) error = sys_perf_ioctl(fd, PERF_EVENT_IOC_ID, (uintptr_t)&opening->last_id);
  if (!opening->first_id) opening->first_id = opening->last_id;
  return error;
}

static int add_event(struct opening *opening, struct sample_source *source, pid_t thread,
                     const struct cpu_ring *ring, const char *name) {
  struct target target = {thread, ring ? ring->cpu : -1};
  if (!GROW(opening->events, opening->capacity, opening->count + 1)) return fail_no_memory();
  struct open_source opened;
  int error = open_event(source, target, &opened);
  if (!error) opening->events[opening->count++] = opened;
  if (!error && ring && opened.companion >= 0)
    error = send_to_ring(opening, opened.companion, ring);
  if (!error && ring) error = send_to_ring(opening, opened.fd, ring);
  opening->counts_losses = source->attr.read_format & FORMAT_LOST;
  if (!error) return 0;
  char cause[DIAGNOSIS_SIZE];
  diagnose_open(error, &source->attr, source->on_core, target, cause);
  return fail(error, "cannot sample \"%s\": %s.", name, cause);
}

static int add_thread(struct opening *opening, struct sample_sources *sources,
                      const struct targets *cpus, pid_t thread, const struct rings *rings,
                      const char *name) {
  size_t before = opening->count;
  int error = 0;
  for (size_t s = 0; s < sources->count && !error; s++) {
    if (!rings) error = add_event(opening, &sources->items[s], thread, NULL, name);
    for (size_t r = 0; rings && r < rings->count && !error; r++)
      if (!sources->items[s].cpus ||
          targets_contain(&cpus[s], (struct target){-1, rings->items[r].cpu}))
        error = add_event(opening, &sources->items[s], thread, &rings->items[r], name);
  }
  if (!error) opening->per_thread = opening->count - before;
  while (error && opening->count > before) source_close(opening->events[--opening->count]);
  return error;
}

static int add_threads(struct opening *opening, struct sample_sources *sources,
                       const struct targets *cpus, struct opening_place place, const char *name) {
  if (!place.threads) return add_thread(opening, sources, cpus, -1, place.rings, name);
  int error = 0;
  for (size_t i = 0; i < place.threads->count; i++) {
    error = add_thread(opening, sources, cpus, place.threads->items[i].pid, place.rings, name);
    if (error && error != -ESRCH && (error != -EACCES || !place.skips_forbidden)) return error;
  }
  return opening->count ? 0 : error;
}

int opening_open(struct opening *opening, const struct sample_sources *given,
                 struct opening_place place, const char *name) {
  struct sample_sources sources = *given;
  struct targets cpus[MAX_CORE_TYPES] = {0};
  *opening = (struct opening){.is_pinned = sources.items[0].attr.pinned};
  int error = 0;
  for (size_t s = 0; s < sources.count && !error; s++) {
    struct perf_event_attr *attr = &sources.items[s].attr;
    attr->inherit = place.inherit && place.threads;
    attr->enable_on_exec = place.on_exec && place.threads;
    /* A CPU's timer runs on while the CPU is idle. */
    attr->exclude_idle |= !place.threads && attr->type == PERF_TYPE_SOFTWARE;
    attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                        (place.rings ? FORMAT_LOST : 0);
    if (sources.items[s].cpus) error = targets_add_cpus(&cpus[s], sources.items[s].cpus);
  }
  if (!error) error = add_threads(opening, &sources, cpus, place, name);
  for (size_t s = 0; s < sources.count; s++) targets_free(&cpus[s]);
  if (error) opening_close(opening);
  return error;
}

/* Once a thread has ended, the two openings are out of step, and a new event may start while the
 * old one holds the only counter that will do. Being pinned, it then stays off until enabled again.
 */
static int revive(const struct opening *opening) {
  int error = 0;
  for (size_t i = 0; i < opening->count && !error; i++) {
    struct open_source event = opening->events[i];
    error =
        sys_perf_ioctl(event.companion >= 0 ? event.companion : event.fd, PERF_EVENT_IOC_ENABLE, 0);
  }
  return error;
}

int opening_hand_over(const struct opening *from, const struct opening *to) {
  size_t old_count = from ? from->count : 0, new_count = to ? to->count : 0;
  int error = 0;
  for (size_t i = 0; i < old_count || i < new_count; i++) {
    int stopped = i < old_count ? sys_perf_ioctl(from->events[i].fd, PERF_EVENT_IOC_DISABLE, 0) : 0;
    int started = i < new_count ? sys_perf_ioctl(to->events[i].fd, PERF_EVENT_IOC_ENABLE, 0) : 0;
    if (!error) error = stopped ? stopped : started;
  }
  if (!error && old_count && new_count && to->is_pinned) error = revive(to);
  if (!error) return 0;
  return fail(error,
              "cannot switch the sampler's events on or off: %s. If the program closed its "
              "descriptors, open a new sampler.",
              strerror(-error));
}

struct opening_counts opening_read(const struct opening *opening) {
  struct opening_counts sum = {0};
  for (size_t i = 0; i < opening->count; i++) {
    struct opening_counts one = {0};
    struct open_source event = opening->events[i];
    size_t size = offsetof(struct opening_counts, was_evicted);
    sum.was_evicted |= event.companion >= 0 && sys_perf_read(event.companion, &one, size) == 0;
    ssize_t length = sys_perf_read(event.fd, &one, size);
    sum.was_evicted |= length == 0;
    sum.is_partial |= length < 0;
    if (length <= 0) continue;
    sum.value += one.value;
    sum.running_ns += one.running_ns;
    sum.lost += one.lost;
    /* A thread's events take turns, by CPU or type of core, but are all enabled all the time. */
    if (i % opening->per_thread == 0) sum.enabled_ns += one.enabled_ns;
  }
  return sum;
}

void opening_close(struct opening *opening) {
  for (size_t i = 0; i < opening->count; i++) source_close(opening->events[i]);
  free(opening->events);
  opening->events = NULL;
  opening->count = opening->capacity = 0;
}
