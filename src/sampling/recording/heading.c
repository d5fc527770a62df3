#include "sampling/recording/heading.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "kernel/cpu.h"
#include "kernel/syscalls.h"
#include "kernel/ticks.h"
#include "support/error.h"
#include "support/sized.h"
#include "support/text.h"

static struct tare_stream software(int32_t role, const char *event, uint64_t config) {
  return (struct tare_stream){
      .event = event, .type = PERF_TYPE_SOFTWARE, .config = config, .role = role};
}

static uint32_t imply(struct tare_stream *items, const struct tare_sampling *sampling) {
  const struct tare_stream sampled = {
      .event = sampling->event, .type = sampling->type, .config = sampling->config};
  uint32_t count = 1;
  items[0] = sampled;
  items[0].role = TARE_ROLE_SAMPLES;
  items[0].sample_type = sampling->sample_type;
  if (sampling->flags & TARE_SAMPLE_FAULTS)
    items[count++] = software(TARE_ROLE_FAULTS, "page-faults", PERF_COUNT_SW_PAGE_FAULTS);
  if (sampling->flags & TARE_SAMPLE_SWITCHES)
    items[count++] = software(TARE_ROLE_SWITCHES, "dummy", PERF_COUNT_SW_DUMMY);
  if (sampling->flags & TARE_SAMPLE_MAPPINGS)
    items[count++] = software(TARE_ROLE_TASKS, "dummy", PERF_COUNT_SW_DUMMY);
  items[count] = sampled;
  items[count].role = TARE_ROLE_TOTAL;
  return count + 1;
}

static void attach_streams(struct heading *heading) {
  struct tare_sampling *sampling = &heading->sampling;
  heading->has_implied_streams = sampling->stream_count == 0;
  if (heading->has_implied_streams) sampling->stream_count = imply(heading->streams, sampling);
  for (uint32_t i = (uint32_t)sampling->stream_count; i-- > 0;) {
    heading->streams[i].size = sizeof heading->streams[i];
    heading->stream_pointers[i] = &heading->streams[i];
    if (heading->streams[i].role == TARE_ROLE_FAULTS) heading->fault_stream = i;
  }
  sampling->streams = heading->stream_pointers;
}

static bool keep_bytes(struct heading *heading, const unsigned char *start,
                       const unsigned char *end) {
  heading->length = (size_t)(end - start);
  heading->bytes = malloc(heading->length);
  if (heading->bytes) memcpy(heading->bytes, start, heading->length);
  return heading->bytes;
}

static unsigned char *put_origin(unsigned char *out, struct heading *heading) {
  struct tare_origin origin = heading->origin;
  struct utsname system = {0};
  char cpu_name[CPU_TEXT_SIZE], boot_id[64] = "";
  struct timespec now;
  uname(&system);
  arch_cpu_name(cpu_name);
  sys_read_file("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
  clock_gettime(CLOCK_REALTIME, &now);
  if (!origin.host) origin.host = system.nodename;
  if (!origin.kernel) origin.kernel = system.release;
  if (!origin.architecture) origin.architecture = system.machine;
  if (!origin.cpu_name) origin.cpu_name = cpu_name;
  if (!origin.boot_id) origin.boot_id = text_trim(boot_id);
  if (!origin.tare_version) origin.tare_version = TARE_VERSION;
  if (!origin.start_time) origin.start_time = ticks_clock_ns();
  if (!origin.start_unix_ns)
    origin.start_unix_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
  if (!origin.cpus) origin.cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
  if (!origin.rank) origin.rank = tare_launcher_rank(NULL);
  heading->origin.start_time = origin.start_time;
  heading->origin.start_unix_ns = origin.start_unix_ns;
  return format_put_entry(out, ENTRY_ORIGIN, &origin);
}

int heading_make(struct heading *heading, const struct tare_origin *origin,
                 const struct tare_sampling *given, unsigned char *scratch) {
  struct tare_sampling *sampling = &heading->sampling;
  int error = sized_copy_in(&heading->origin, sizeof heading->origin, origin, "tare_origin");
  if (!error) error = sized_copy_in(sampling, sizeof *sampling, given, "tare_sampling");
  if (error) return error;
  if (origin && origin->size <= offsetof(struct tare_origin, rank)) heading->origin.rank = -1;
  if (!sampling->streams) sampling->stream_count = 0;
  if (sampling->stream_count > TARE_MAX_STREAMS)
    return fail(-E2BIG, "a recording can have at most %d streams.", TARE_MAX_STREAMS);
  for (size_t i = 0; !error && i < sampling->stream_count; i++)
    error = sized_copy_in(&heading->streams[i], sizeof heading->streams[i], sampling->streams[i],
                          "tare_stream");
  if (error) return error;
  attach_streams(heading);
  unsigned char *out = format_put_entry(put_origin(scratch, heading), ENTRY_SAMPLING, sampling);
  for (size_t i = 0; i < sampling->stream_count; i++)
    out = format_put_entry(out, ENTRY_STREAM, &heading->streams[i]);
  return keep_bytes(heading, scratch, out) ? 0 : fail_no_memory();
}

static bool take_all(struct heading *heading, struct cursor *in, struct words *words) {
  if (!format_take_next(in, ENTRY_ORIGIN, &heading->origin, words) ||
      !format_take_next(in, ENTRY_SAMPLING, &heading->sampling, words) ||
      heading->sampling.stream_count > TARE_MAX_STREAMS)
    return false;
  for (size_t i = 0; i < heading->sampling.stream_count; i++)
    if (!format_take_next(in, ENTRY_STREAM, &heading->streams[i], words)) return false;
  return true;
}

/* The first pass finds the end. The second leaves the texts pointing into the copy. */
int heading_take(struct heading *heading, struct cursor in, struct words *words) {
  const unsigned char *start = in.at;
  if (!take_all(heading, &in, words)) return -EBADMSG;
  if (!keep_bytes(heading, start, in.at)) return -ENOMEM;
  take_all(heading, &(struct cursor){heading->bytes, heading->bytes + heading->length, false},
           words);
  heading->origin.size = sizeof heading->origin;
  heading->sampling.size = sizeof heading->sampling;
  attach_streams(heading);
  return 0;
}
