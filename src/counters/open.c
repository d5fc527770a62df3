/* A set's beginning and end. */
#include "counters/open.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "counters/exec_witness.h"
#include "counters/group.h"
#include "counters/overflow.h"
#include "counters/paths.h"
#include "counters/scope.h"
#include "counters/thread.h"
#include "kernel/host.h"
#include "support/error.h"
#include "support/sized.h"
#include "support/text.h"

enum { KNOWN_FLAGS = (TARE_NO_MULTIPLEXING << 1) - 1, SNAPSHOTS = 4 };

static int take_options(struct tare_options *options, const struct tare_options *given) {
  int error = sized_copy_in(options, sizeof *options, given, "tare_options");
  if (error) return error;
  if (options->flags & ~(uint64_t)KNOWN_FLAGS)
    return fail(-EINVAL, "the flags %#llx are unknown to this libtare. Use a newer one.",
                (unsigned long long)(options->flags & ~(uint64_t)KNOWN_FLAGS));
  const char *stop = secure_getenv("TARE_STOP");
  if (stop && text_is_word(stop, "disable"))
    options->flags |= TARE_NO_PARKING;
  else if (stop && !text_is_word(stop, "park") && !text_is_word(stop, ""))
    return fail(-EINVAL, "TARE_STOP is \"%.40s\". Set it to park or disable.", stop);
  return scope_check(options);
}

static size_t page_size(void) {
  return (size_t)getpagesize();
}

/* LeakSanitizer does not look in mappings, and would fail a program for what an open set holds. */
void lsan_watch(const void *, size_t) __asm__("__lsan_register_root_region") __attribute__((weak));
void lsan_forget(const void *, size_t) __asm__("__lsan_unregister_root_region")
    __attribute__((weak));

/* The kernel zeroes the hot part in a forked child, however the fork was made. */
static int allocate_set(size_t value_count, struct set **result) {
  size_t hot_size =
      sizeof(struct tare_set) + value_count * (sizeof(struct tare_slot) + sizeof(int64_t));
  char *memory = mmap(NULL, page_size() + hot_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (memory == MAP_FAILED) return fail_no_memory();
  if (madvise(memory + page_size(), hot_size, MADV_WIPEONFORK) < 0) {
    int error = errno;
    munmap(memory, page_size() + hot_size);
    return error == EINVAL ? fail(-ENOSYS, "this kernel is too old. tare needs Linux 4.14.")
                           : fail_no_memory();
  }
  if (lsan_watch) lsan_watch(memory, page_size());
  struct tare_set *hot = (struct tare_set *)(memory + page_size());
  hot->finals = (int64_t *)(hot->slots + value_count);
  hot->state = SET_NEW;
  *result = set_of(hot);
  (*result)->hot_size = hot_size;
  return 0;
}

static int allocate_values(struct set *set) {
  size_t encodings = 1;
  set->values = calloc(set->events.count, sizeof *set->values);
  if (!set->values) return fail_no_memory();
  for (size_t v = 0; v < set->events.count; v++) {
    struct event *event = &set->events.events[v];
    struct value *value = &set->values[set->value_count++];
    *value = (struct value){event, .counters = calloc(event->encoding_count + 1, sizeof(unsigned))};
    if (!value->counters) return fail_no_memory();
    encodings += event->encoding_count;
    for (size_t i = 0; i < event->encoding_count; i++) {
      set->uses_hardware |= event->encodings[i].pmu->kind == PMU_CORE;
      encodings += event->encodings[i].is_topdown; /* it may need a leader */
    }
  }
  set->counters = calloc(encodings, sizeof *set->counters);
  set->groups = calloc(encodings, sizeof *set->groups);
  return set->counters && set->groups ? 0 : fail_no_memory();
}

static int allocate_snapshots(struct set *set) {
  size_t words = set->word_count;
  set->words = malloc((SNAPSHOTS * words + 1) * sizeof *set->words);
  if (!set->words) return fail_no_memory();
  /* Touched now, or the set would count its own page faults. */
  explicit_bzero(set->words, SNAPSHOTS * words * sizeof *set->words);
  set->base = set->words;
  set->scratch = set->words + words;
  set->end = set->words + 2 * words;
  set->cache.snapshot = set->words + 3 * words;
  return 0;
}

static int fail_for(const struct event *event) {
  return fail(event->error, "cannot count \"%.200s\": %s.", event->name, event->cause);
}

static int check_names(const struct event_list *events, uint64_t flags) {
  for (size_t i = 0; i < events->count && !(flags & TARE_ALLOW_MISSING); i++)
    if (events->events[i].unknown) return fail_for(&events->events[i]);
  return 0;
}

/* Returns what tare_open() does about events that did not open. */
static int judge_missing(const struct set *set) {
  size_t missing = 0;
  int first_error = 0;
  for (unsigned v = 0; v < set->value_count; v++)
    if (set->values[v].event->error && missing++ == 0) first_error = fail_for(set->values[v].event);
  if (!missing) return 0;
  uint64_t flags = set->options.flags;
  bool fails =
      flags & TARE_REQUIRE_ALL || (missing == set->value_count && !(flags & TARE_ALLOW_MISSING));
  return fails ? first_error : TARE_SOME_NOT_COUNTED;
}

static bool takes_turns(const struct group *group) {
  return group->pmu->kind != PMU_SOFTWARE && !group->counters[0].attr.pinned && !group->is_topdown;
}

/* Events go into a second group on one PMU only when they do not fit beside the first. */
static int check_no_multiplexing(const struct set *set) {
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++)
    for (const struct group *earlier = set->groups; earlier < group; earlier++)
      if (earlier->pmu == group->pmu && takes_turns(earlier) && takes_turns(group))
        return fail(-ENOSPC,
                    "cannot count these %u events at once: there are too few counters. Count "
                    "fewer, or allow multiplexing.",
                    set->value_count);
  return 0;
}

static void summarise(struct set *set) {
  set->uses_hardware = false;
  for (unsigned g = 0; g < set->group_count; g++)
    set->uses_hardware |= set->groups[g].pmu->kind == PMU_CORE;
  set->watchdog = set->uses_hardware && host_setting("nmi_watchdog", 0) > 0;
  set->awaits_exec = set->options.flags & TARE_START_ON_EXEC;
  set->plain = !set->awaits_exec;
  for (unsigned v = 0; v < set->value_count; v++) {
    struct value *value = &set->values[v];
    set->plain &= !value->event->error && value->event->program.length == 1 &&
                  !value->event->program.fractional && value->event->encodings->scale == 1;
    if (set->plain) value->word = set->counters[value->counters[0]].word;
  }
  hot_of(set)->fenced = set->options.flags & TARE_FENCED;
}

unsigned set_drop_missing(struct set *set) {
  unsigned kept = 0;
  for (unsigned v = 0; v < set->value_count; v++) {
    if (set->values[v].event->error)
      free(set->values[v].counters);
    else
      set->values[kept++] = set->values[v];
  }
  set->value_count = kept;
  summarise(set);
  return kept;
}

static int build(struct set *set, const struct tare_overflow_options *overflow) {
  int error = overflow ? overflow_prepare(set, overflow) : 0;
  if (!error) error = allocate_values(set);
  if (error) return error;
  if (set->uses_hardware) thread_unpark(); /* the trials need the hardware */
  error = scope_open(set);
  set->options.cpus = NULL; /* the caller's string need not last */
  if (!error && set->options.flags & TARE_NO_MULTIPLEXING) error = check_no_multiplexing(set);
  int result = error ? error : judge_missing(set);
  if (result < 0) return result;
  summarise(set);
  error = allocate_snapshots(set);
  if (!error && set->options.scope == TARE_SCOPE_THREAD) error = thread_adopt(set);
  if (!error) error = exec_witness_open(set);
  if (!error) error = paths_choose(set);
  if (!error && overflow) error = overflow_arm(set, overflow);
  return error ? error : result;
}

static int open_set(struct tare_set **handle, const char *events, const struct tare_options *given,
                    const struct tare_overflow_options *overflow) {
  if (!handle)
    return fail(-EINVAL, "tare_open() needs the address of a pointer to put the set in.");
  *handle = NULL;
  ticks_init();
  struct tare_options options;
  struct event_list list = {0};
  struct set *set = NULL;
  int result = take_options(&options, given);
  if (!result) result = event_list_parse(&list, events, options.flags & TARE_WITH_KERNEL);
  if (!result) result = check_names(&list, options.flags);
  if (!result) result = allocate_set(list.count, &set);
  if (!set) {
    event_list_free(&list);
    return result;
  }
  set->options = options;
  set->events = list;
  result = build(set, overflow);
  if (result < 0)
    tare_close(hot_of(set));
  else
    *handle = hot_of(set);
  return result;
}

int tare_open(struct tare_set **set, const char *events, const struct tare_options *options) {
  return open_set(set, events, options, NULL);
}

int tare_open_with_overflow(struct tare_set **set, const char *events,
                            const struct tare_options *options,
                            const struct tare_overflow_options *overflow) {
  struct tare_overflow_options ours;
  if (set) *set = NULL;
  int error = sized_copy_in(&ours, sizeof ours, overflow, "tare_overflow_options");
  return error ? error : open_set(set, events, options, &ours);
}

int tare_close(struct tare_set *hot) {
  if (!hot) return 0;
  struct set *set = set_of(hot);
  thread_disown(set);
  if (set->overflow) overflow_close(set);
  if (hot->state == SET_FORKED) {
    /* The pages are gone, and the descriptors still control the parent's events. */
    for (unsigned g = 0; g < set->group_count; g++) set->groups[g].mapped = false;
  } else {
    groups_disable(set); /* a forked child's descriptors would keep them counting */
  }
  groups_close(set);
  exec_witness_close(set);
  for (unsigned v = 0; v < set->value_count; v++) free(set->values[v].counters);
  free(set->values);
  free(set->counters);
  free(set->groups);
  free(set->words);
  free(set->map_failure);
  event_list_free(&set->events);
  if (lsan_forget) lsan_forget((char *)hot - page_size(), page_size());
  munmap((char *)hot - page_size(), page_size() + set->hot_size);
  return 0;
}
