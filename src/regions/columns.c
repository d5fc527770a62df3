#include "regions/columns.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <tare/region_file.h>

#include "counters/meter.h"
#include "events/lists/list.h"
#include "kernel/descriptor_share.h"
#include "kernel/host.h"
#include "support/error.h"

/* Both can be read without a system call. */
#define HARDWARE_DEFAULT "cycles,instructions"
#define SOFTWARE_DEFAULT "task-clock,context-switches"

/* Later threads keep to the first one's default, even if they then cannot count it. */
static int open_events(struct process *process, const char **events, struct tare_set **set) {
  struct tare_options strict = {sizeof strict, .flags = process->flags | TARE_REQUIRE_ALL};
  struct tare_options lenient = {sizeof lenient, .flags = process->flags | TARE_ALLOW_MISSING};
  *events = process->events;
  if (!*events) *events = __atomic_load_n(&process->default_events, __ATOMIC_RELAXED);
  if (*events) return meter_open(set, *events, &lenient);
  int result = tare_open(set, *events = HARDWARE_DEFAULT, &strict);
  if (result < 0) result = tare_open(set, *events = SOFTWARE_DEFAULT, &lenient);
  if (result >= 0) __atomic_store_n(&process->default_events, *events, __ATOMIC_RELAXED);
  return result;
}

static uint32_t add_string(struct thread_record *record, size_t *used, const char *text) {
  size_t offset = *used, size = strlen(text) + 1;
  memcpy((char *)record + offset, text, size);
  *used += size;
  return (uint32_t)offset;
}

static const char *cause_of(const struct tare_detail *detail) {
  if (!detail->error) return "";
  return detail->cause ? detail->cause : "out of memory";
}

/* `real` holds each column's scale, and `value` its flags. */
static struct thread_record *new_record(const struct tare_detail *details, size_t count) {
  size_t used = sizeof(struct thread_record) + count * sizeof(struct column_record), size = used;
  for (size_t i = 0; i < count; i++)
    size += strlen(details[i].name) + strlen(details[i].unit) + strlen(cause_of(&details[i])) + 3;
  struct thread_record *record = record_new(RECORD_THREAD, size);
  if (!record) return NULL;
  record->id = host_thread_id();
  record->column_count = (uint32_t)count;
  for (size_t i = 0; i < count; i++) {
    struct column_record *column = &record->columns[i];
    column->name = add_string(record, &used, details[i].name);
    column->unit = add_string(record, &used, details[i].unit);
    column->cause = add_string(record, &used, cause_of(&details[i]));
    column->series = (int16_t)(details[i].error ? NO_SERIES : (int)record->series_count++);
    column->path = (int16_t)details[i].path;
    column->scale = details[i].real;
    column->flags = (uint64_t)details[i].value;
  }
  return record;
}

static void name_missing_events(struct process *process, const struct tare_detail *details,
                                size_t count) {
  bool ours_to_name = false;
  for (size_t i = 0; i < count; i++) {
    if (!details[i].error || details[i].value & TARE_COLUMN_METRIC) continue;
    if (!ours_to_name &&
        __atomic_exchange_n(&process->named_missing_events, true, __ATOMIC_RELAXED))
      return;
    ours_to_name = true;
    fail((int)details[i].error, "cannot count \"%.200s\": %s.", details[i].name,
         cause_of(&details[i]));
    process_warn();
  }
}

static void describe_columns(struct tare_set *set, struct tare_detail *details, size_t count) {
  tare_details(set, details, sizeof *details);
  for (unsigned v = 0; v < count; v++) {
    details[v].real = meter_is_fractional(set, v) ? 1.0 / PARTS_OF_A_UNIT : 1;
    details[v].value = meter_is_machine_wide(set, v) ? TARE_COLUMN_MACHINE_WIDE : 0;
    if (meter_is_metric(set, v)) details[v].value = TARE_COLUMN_METRIC;
  }
}

static struct tare_detail *new_details(size_t events) {
  struct tare_detail *details = calloc(1 + events, sizeof *details);
  if (details) details[0] = (struct tare_detail){.name = "elapsed", .unit = "ns", .real = 1};
  return details;
}

/* Frees the details. */
static struct thread_record *record_of(struct process *process, struct tare_detail *details,
                                       size_t events) {
  name_missing_events(process, details, 1 + events);
  struct thread_record *record = new_record(details, 1 + events);
  free(details);
  return record;
}

/* The message, less its full stop and the name of whichever event failed first. */
static void copy_last_cause(char cause[ERROR_TEXT_SIZE]) {
  static const char lead[] = "cannot count \"", name_end[] = "\": ";
  const char *text = tare_last_error(), *rest = strstr(text, name_end);
  if (rest && strncmp(text, lead, strlen(lead)) == 0) text = rest + strlen(name_end);
  size_t length = strlen(text);
  memcpy(cause, text, length + 1);
  if (length && cause[length - 1] == '.') cause[length - 1] = '\0';
}

/* Each event becomes a column that is not counted. So does a whole list that cannot be read. */
static struct thread_record *record_of_failure(struct process *process, const char *events,
                                               int error) {
  char cause[ERROR_TEXT_SIZE];
  copy_last_cause(cause);
  struct event_list list;
  bool is_read = event_list_parse(&list, events, false) == 0;
  size_t count = is_read ? list.count : 1;
  struct tare_detail *details = new_details(count);
  for (size_t i = 0; details && i < count; i++) {
    const char *unit = is_read ? list.events[i].unit : NULL;
    details[1 + i] = (struct tare_detail){.name = is_read ? list.events[i].name : events,
                                          .unit = unit ? unit : "",
                                          .cause = cause,
                                          .error = error};
  }
  struct thread_record *record = details ? record_of(process, details, count) : NULL;
  event_list_free(&list);
  return record;
}

static struct thread_record *start_columns(struct process *process, struct tare_set **set) {
  const char *events;
  enum descriptor_share earlier = share_restrict(SHARE_REGIONS);
  int result = open_events(process, &events, set);
  share_restrict(earlier);
  if (result < 0) return record_of_failure(process, events, result);
  size_t count = (size_t)tare_event_count(*set);
  struct tare_detail *details = new_details(count);
  if (!details) return NULL;
  describe_columns(*set, details + 1, count);
  result = meter_drop_missing(*set);
  if (result > 0) result = tare_start(*set);
  if (result >= 0) return record_of(process, details, count);
  free(details);
  return record_of_failure(process, events, result);
}

struct thread_record *columns_open(struct process *process, struct tare_set **set) {
  struct thread_record *record = start_columns(process, set);
  if (!record || record->series_count > 1) return record;
  tare_close(*set);
  *set = NULL;
  if (meter_open_clock(set) >= 0 && tare_start(*set) < 0) {
    tare_close(*set);
    *set = NULL;
  }
  return record;
}
