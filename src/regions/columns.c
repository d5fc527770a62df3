#include "regions/columns.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counters/open.h"
#include "kernel/host.h"
#include "support/error.h"

/* Both can be read without a system call. */
#define HARDWARE_DEFAULT "cycles,instructions"
#define SOFTWARE_DEFAULT "task-clock,context-switches"

static int open_events(const char *events, uint64_t flags, struct tare_set **set) {
  struct tare_options strict = {sizeof strict, .flags = flags | TARE_REQUIRE_ALL};
  struct tare_options lenient = {sizeof lenient, .flags = flags | TARE_ALLOW_MISSING};
  if (!events && tare_open(set, HARDWARE_DEFAULT, &strict) == 0) return 0;
  return tare_open(set, events ? events : SOFTWARE_DEFAULT, &lenient);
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

/* `real` holds each column's scale. */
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
  }
  return record;
}

static void name_missing_events(struct process *process, const struct tare_detail *details,
                                size_t count) {
  bool ours_to_name = false;
  for (size_t i = 0; i < count; i++) {
    if (!details[i].error) continue;
    if (!ours_to_name &&
        __atomic_exchange_n(&process->named_missing_events, true, __ATOMIC_RELAXED))
      return;
    ours_to_name = true;
    fail((int)details[i].error, "cannot count \"%.200s\": %s.", details[i].name,
         cause_of(&details[i]));
    process_warn();
  }
}

/* The whole list becomes one column that is not counted. */
static void describe_failure(const char *events, int error, char *cause,
                             struct tare_detail *detail) {
  size_t length = strlen(tare_last_error());
  memcpy(cause, tare_last_error(), length + 1);
  if (length && cause[length - 1] == '.') cause[length - 1] = '\0';
  *detail = (struct tare_detail){
      .name = events ? events : SOFTWARE_DEFAULT, .unit = "", .cause = cause, .error = error};
}

static void describe_columns(struct tare_set *hot, struct tare_detail *details) {
  const struct set *set = set_of(hot);
  for (unsigned v = 0; v < set->value_count; v++) {
    struct event *event = set->values[v].event;
    if (event->error || event->program.additive) continue;
    char cause[ERROR_TEXT_SIZE];
    snprintf(cause, sizeof cause,
             "a ratio or a rate cannot be added up over calls. Count the events in %.200s instead",
             event->formula ? event->formula : "it");
    if (event_refuse(event, -EINVAL, cause) < 0) event->error = -ENOMEM;
  }
  tare_details(hot, details, sizeof *details);
  for (unsigned v = 0; v < set->value_count; v++)
    details[v].real = set->values[v].event->program.fractional ? 1.0 / PARTS_OF_A_UNIT : 1;
}

struct thread_record *columns_open(struct process *process, struct tare_set **set) {
  int result = open_events(process->events, process->flags, set);
  size_t count = 1 + (result < 0 ? 1 : (size_t)tare_event_count(*set));
  struct tare_detail *details = calloc(count, sizeof *details);
  if (!details) return NULL;
  details[0] = (struct tare_detail){.name = "elapsed", .unit = "ns", .real = 1};
  if (result >= 0) {
    describe_columns(*set, details + 1);
    result = set_drop_missing(set_of(*set)) ? tare_start(*set) : 0;
  }
  char cause[ERROR_TEXT_SIZE];
  if (result < 0) describe_failure(process->events, result, cause, &details[(count = 2) - 1]);
  name_missing_events(process, details, count);
  struct thread_record *record = new_record(details, count);
  free(details);
  if (record && record->series_count == 1) {
    tare_close(*set);
    *set = NULL;
  }
  return record;
}
