#include "events/lists/stuck_events.h"

#include <sys/ioctl.h>

#include "events/tables/known_work.h"
#include "kernel/arch.h"
#include "kernel/syscalls.h"
#include "kernel/targets.h"

const char stays_at_zero_cause[] =
    "it opens, but stays at zero over work that causes it. This machine's hypervisor or emulator "
    "does not count it. `tare list` shows what can be counted here";

enum result { UNTRIED, SILENT, COUNTS };
enum { MOST_KEPT = 128, ROUNDS = 3 };

/* Entries are only added, so they are read without a lock. */
static struct kept {
  uint64_t config, config1;
  uint32_t type, result;
} kept[MOST_KEPT];
static unsigned kept_count;

static enum result recall(const struct encoding *encoding) {
  const struct perf_event_attr *attr = &encoding->attr;
  unsigned count = __atomic_load_n(&kept_count, __ATOMIC_RELAXED);
  for (const struct kept *entry = kept; entry < kept + count && entry < kept + MOST_KEPT; entry++) {
    enum result result = __atomic_load_n(&entry->result, __ATOMIC_ACQUIRE);
    if (result && entry->config == attr->config && entry->type == attr->type &&
        entry->config1 == attr->config1)
      return result;
  }
  return UNTRIED;
}

static void keep(const struct perf_event_attr *attr, enum result result) {
  unsigned place = __atomic_fetch_add(&kept_count, 1, __ATOMIC_RELAXED);
  if (place >= MOST_KEPT) return;
  kept[place].type = attr->type;
  kept[place].config = attr->config;
  kept[place].config1 = attr->config1;
  __atomic_store_n(&kept[place].result, result, __ATOMIC_RELEASE);
}

static enum result try_once(const struct encoding *encoding, bool pinned) {
  struct perf_event_attr like = encoding_attr(encoding);
  struct perf_event_attr attr = {
      .size = sizeof attr,
      .type = like.type,
      .config = like.config,
      .config1 = like.config1,
      .config2 = like.config2,
      .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
      .disabled = 1,
      .pinned = pinned,
      .exclude_kernel = 1,
      .exclude_hv = 1};
  int fd = target_open((struct target){0, -1}, &attr, -1);
  if (fd < 0) return UNTRIED;
  struct {
    uint64_t count, enabled_ns, running_ns;
  } got = {0};
  bool is_good = sys_perf_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
  /* The calls alone are work enough for most events. */
  for (unsigned round = 0; round <= ROUNDS && is_good && !got.count; round++)
    is_good = (!round || known_work_do()) && sys_perf_read(fd, &got, sizeof got) == sizeof got &&
              got.running_ns == got.enabled_ns;
  sys_perf_close(fd);
  return got.count ? COUNTS : is_good ? SILENT : UNTRIED;
}

/* It goes ahead of other events only if it finds no counter free. */
static enum result try_encoding(const struct encoding *encoding) {
  if (encoding->precise_only || encoding->is_topdown) return UNTRIED;
  enum result result = try_once(encoding, false);
  if (!result) result = try_once(encoding, true);
  if (result) keep(&encoding->attr, result);
  return result;
}

/* One operand that counts is enough: the work has no vectors of every width, say. The types of core
 * on which the thread is not cannot be tried, and go by the one on which it is. */
static bool is_silent(const struct event *event, uint64_t bit) {
  const struct encoding *end = event->encodings + event->encoding_count;
  for (const struct encoding *encoding = event->encodings; encoding < end; encoding++)
    if (encoding->known_work & bit && recall(encoding) == COUNTS) return false;
  bool any = false;
  for (const struct encoding *encoding = event->encodings; encoding < end; encoding++) {
    if (!(encoding->known_work & bit)) continue;
    enum result result = recall(encoding);
    if (!result) result = try_encoding(encoding);
    if (result == COUNTS || (!result && !encoding->pmu->one_of_core_types)) return false;
    any |= result == SILENT;
  }
  return any;
}

/* Asking takes a trap or some files. */
static bool is_virtual(void) {
  static int answer;
  int known = __atomic_load_n(&answer, __ATOMIC_RELAXED);
  if (!known) {
    known = arch_is_virtual_machine() ? 1 : -1;
    __atomic_store_n(&answer, known, __ATOMIC_RELAXED);
  }
  return known > 0;
}

/* The work stalls both ends of any pipeline, and those stalls are the only unlisted events. */
static bool is_unlisted_and_silent(const struct encoding *encoding) {
  if (!encoding->is_unlisted) return false;
  enum result result = recall(encoding);
  return (result ? result : try_encoding(encoding)) == SILENT;
}

bool event_stays_at_zero(const struct event *event) {
  if (event->error) return false;
  uint64_t bits = 0;
  for (size_t i = 0; i < event->encoding_count; i++) {
    if (is_unlisted_and_silent(&event->encodings[i])) return true;
    bits |= event->encodings[i].known_work;
  }
  if (!bits || !is_virtual()) return false;
  for (; bits; bits &= bits - 1)
    if (is_silent(event, bits & -bits)) return true;
  return false;
}
