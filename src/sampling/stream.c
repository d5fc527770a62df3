#include "sampling/stream.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "kernel/diagnosis.h"
#include "kernel/syscalls.h"
#include "sampling/layout.h"
#include "support/error.h"
#include "support/grow.h"

enum { FORMAT_LOST = 1 << 4 }; /* since Linux 6.0 */

static int open_ring(struct cpu_ring *ring, const struct rings *rings, bool monotonic) {
  struct perf_event_attr attr = {.size = sizeof attr,
                                 .type = PERF_TYPE_SOFTWARE,
                                 .config = PERF_COUNT_SW_DUMMY,
                                 .disabled = 1,
                                 .exclude_kernel = 1,
                                 .exclude_hv = 1,
                                 .watermark = 1,
                                 .wakeup_watermark = (uint32_t)rings->watermark};
  layout_set_clock(&attr, monotonic);
  ring->fd = sys_perf_open(&attr, 0, ring->cpu, -1);
  if (ring->fd >= 0) return ring_map(&ring->ring, ring->fd, (size_t)rings->bytes);
  char cause[DIAGNOSIS_SIZE];
  diagnose_open(ring->fd, &attr, false, (struct target){0, ring->cpu}, cause);
  return fail(ring->fd, "cannot open a buffer for samples: %s.", cause);
}

/* Returns 1 if a ring came out smaller than the others. */
static int open_equal_rings(struct rings *rings, const struct targets *cpus, bool monotonic) {
  if (!(rings->items = calloc(cpus->count, sizeof *rings->items))) return fail_no_memory();
  while (rings->count < cpus->count) {
    struct cpu_ring *ring = &rings->items[rings->count];
    ring->cpu = cpus->items[rings->count++].cpu;
    int error = open_ring(ring, rings, monotonic);
    if (error && (error != -EPERM || ring->fd < 0 || rings->bytes == (uint64_t)getpagesize()))
      return error;
    if (ring->ring.size < rings->bytes) return 1;
  }
  return 0;
}

int rings_open(struct rings *rings, uint64_t bytes, uint64_t watermark, bool monotonic) {
  struct targets cpus = {0};
  uint64_t size = (uint64_t)getpagesize();
  while (size <= bytes / 2) size *= 2;
  int result = targets_add_cpus(&cpus, NULL);
  for (bool again = !result; again; again = result > 0, size /= 2) {
    rings_close(rings);
    rings->bytes = size;
    rings->watermark = watermark && watermark < size ? watermark : size / 2;
    result = open_equal_rings(rings, &cpus, monotonic);
  }
  targets_free(&cpus);
  return result;
}

void rings_close(struct rings *rings) {
  for (size_t i = 0; i < rings->count; i++) {
    ring_unmap(&rings->items[i].ring);
    if (rings->items[i].fd >= 0) sys_perf_close(rings->items[i].fd);
  }
  free(rings->items);
  *rings = (struct rings){0};
}

/* Gives up, one by one, what older kernels do not know. */
static int open_event(struct source *source, struct target target, struct open_source *opened) {
  struct perf_event_attr *attr = &source->attr;
  int error = source_open(source, target, opened);
  if (error != -EINVAL || !(attr->read_format & FORMAT_LOST || attr->build_id)) return error;
  if (attr->read_format & FORMAT_LOST)
    attr->read_format &= ~(uint64_t)FORMAT_LOST;
  else
    attr->build_id = 0;
  return open_event(source, target, opened);
}

static int send_to_ring(struct stream *stream, int fd, const struct cpu_ring *ring) {
  int error = sys_perf_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)ring->fd);
  if (!error) error = sys_perf_ioctl(fd, PERF_EVENT_IOC_ID, (uintptr_t)&stream->last_id);
  if (!stream->first_id) stream->first_id = stream->last_id;
  return error;
}

static int add_event(struct stream *stream, struct source *source, pid_t thread,
                     const struct cpu_ring *ring, const char *name) {
  struct target target = {thread, ring ? ring->cpu : -1};
  if (!GROW(stream->events, stream->capacity, stream->count + 1)) return fail_no_memory();
  struct open_source opened;
  int error = open_event(source, target, &opened);
  if (!error) stream->events[stream->count++] = opened;
  if (!error && ring && opened.companion >= 0) error = send_to_ring(stream, opened.companion, ring);
  if (!error && ring) error = send_to_ring(stream, opened.fd, ring);
  stream->counts_losses = source->attr.read_format & FORMAT_LOST;
  if (!error) return 0;
  char cause[DIAGNOSIS_SIZE];
  diagnose_open(error, &source->attr, source->on_core, target, cause);
  return fail(error, "cannot sample \"%s\": %s.", name, cause);
}

static int add_thread(struct stream *stream, struct sources *sources, const struct targets *cpus,
                      pid_t thread, const struct rings *rings, const char *name) {
  size_t before = stream->count;
  int error = 0;
  for (size_t s = 0; s < sources->count && !error; s++) {
    if (!rings) error = add_event(stream, &sources->items[s], thread, NULL, name);
    for (size_t r = 0; rings && r < rings->count && !error; r++)
      if (!sources->items[s].cpus ||
          targets_contain(&cpus[s], (struct target){-1, rings->items[r].cpu}))
        error = add_event(stream, &sources->items[s], thread, &rings->items[r], name);
  }
  if (!error) stream->per_thread = stream->count - before;
  while (error && stream->count > before) source_close(stream->events[--stream->count]);
  return error;
}

int stream_open(struct stream *stream, const struct sources *given, struct stream_place place,
                const char *name) {
  struct sources sources = *given;
  struct targets cpus[MAX_CORE_TYPES] = {0};
  const struct perf_event_attr *first = &sources.items[0].attr;
  *stream = (struct stream){.is_pinned = first->pinned,
                            .layout = {.fields = first->sample_type,
                                       .user_registers = first->sample_regs_user,
                                       .interrupt_registers = first->sample_regs_intr,
                                       .period = first->sample_period}};
  int error = 0;
  for (size_t s = 0; s < sources.count && !error; s++) {
    struct perf_event_attr *attr = &sources.items[s].attr;
    attr->inherit = place.inherit;
    attr->enable_on_exec = place.on_exec;
    attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                        (place.rings ? FORMAT_LOST : 0);
    if (sources.items[s].cpus) error = targets_add_cpus(&cpus[s], sources.items[s].cpus);
  }
  for (size_t i = 0; i < place.threads->count && (!error || error == -ESRCH); i++)
    error = add_thread(stream, &sources, cpus, place.threads->items[i].pid, place.rings, name);
  if (error == -ESRCH && stream->count) error = 0;
  for (size_t s = 0; s < sources.count; s++) targets_free(&cpus[s]);
  if (error) stream_close(stream);
  return error;
}

/* Once a thread has ended, the two streams are out of step, and a new event may start while the old
 * one holds the only counter that will do. Being pinned, it then stays off until enabled again. */
static int revive(const struct stream *stream) {
  int error = 0;
  for (size_t i = 0; i < stream->count && !error; i++) {
    struct open_source event = stream->events[i];
    error =
        sys_perf_ioctl(event.companion >= 0 ? event.companion : event.fd, PERF_EVENT_IOC_ENABLE, 0);
  }
  return error;
}

int stream_hand_over(const struct stream *from, const struct stream *to) {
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

struct stream_counts stream_read(const struct stream *stream) {
  struct stream_counts sum = {0};
  for (size_t i = 0; i < stream->count; i++) {
    struct stream_counts one = {0};
    struct open_source event = stream->events[i];
    size_t size = offsetof(struct stream_counts, was_evicted);
    sum.was_evicted |= event.companion >= 0 && sys_perf_read(event.companion, &one, size) == 0;
    ssize_t length = sys_perf_read(event.fd, &one, size);
    sum.was_evicted |= length == 0;
    sum.is_partial |= length < 0;
    if (length <= 0) continue;
    sum.value += one.value;
    sum.running_ns += one.running_ns;
    sum.lost += one.lost;
    /* A thread's events take turns, by CPU or type of core, but are all enabled all the time. */
    if (i % stream->per_thread == 0) sum.enabled_ns += one.enabled_ns;
  }
  return sum;
}

void stream_close(struct stream *stream) {
  for (size_t i = 0; i < stream->count; i++) source_close(stream->events[i]);
  free(stream->events);
  stream->events = NULL;
  stream->count = stream->capacity = 0;
}
