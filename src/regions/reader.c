/* Reads a region file, trusting nothing in it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel/ticks.h"
#include "regions/seal.h"
#include "regions/sigbus_guard.h"
#include "regions/standard_streams.h"
#include "regions/values.h"
#include "support/error.h"
#include "support/lock.h"

enum { SPINS_BEFORE_BACKING_OFF = 100000, COPY_ATTEMPTS = SPINS_BEFORE_BACKING_OFF + 50000 };

enum { FIRST_HEADER_SIZE = offsetof(struct file_header, seal), LARGEST_PART = 1 << 16 };

/* Version 1's, which that does not store. No later one is smaller. */
static const struct file_layout first_layout = {
    .chores = 9, .thread = 56, .column = 24, .path = 40, .mistake = 32};

struct loaded_column {
  struct column_record record;
  const double *chore_costs; /* in the file's `bytes` */
  struct tare_region_column shown;
};

/* `offset` comes first in both, for compare_offsets(). */
struct loaded_thread {
  uint64_t offset;
  uint64_t current, base;
  size_t series_count, inherited;
  struct tare_region_thread shown;
  struct loaded_column *columns;
  size_t path_count;
};

struct loaded_path {
  uint64_t offset;
  uint64_t flags;
  struct tare_region_path shown;
  struct tare_region_value *values;
};

struct tare_region_file {
  char *bytes; /* a private copy, so that what was checked stays so */
  struct file_header header;
  struct tare_region_process process;
  struct loaded_thread *threads;
  struct loaded_path *paths;
  struct tare_region_mistake *mistakes;
  double ns_per_tick;
};

/* Leaves out the fields of a later tare, and gives zero for those that an earlier one lacked. */
static void take_fields(void *ours, size_t our_size, const void *stored, size_t stored_size) {
  memset(ours, 0, our_size);
  memcpy(ours, stored, stored_size < our_size ? stored_size : our_size);
}

static const char *string_in(const struct record *record, size_t offset) {
  const char *text = (const char *)record + offset;
  return offset < record->size && memchr(text, 0, record->size - offset) ? text : NULL;
}

static int compare_offsets(const void *key, const void *item) {
  uint64_t a = *(const uint64_t *)key, b = *(const uint64_t *)item;
  return (a > b) - (a < b);
}

static struct loaded_thread *find_thread(const struct tare_region_file *file, uint64_t offset) {
  return bsearch(&offset, file->threads, file->process.thread_count, sizeof *file->threads,
                 compare_offsets);
}

/* The index of one of the thread's paths, -1 for offset 0, or -2 if there is no such path. */
static int64_t find_path(const struct tare_region_file *file, const struct loaded_thread *thread,
                         uint64_t offset) {
  if (!offset) return -1;
  const struct loaded_path *path =
      bsearch(&offset, file->paths, file->process.path_count, sizeof *path, compare_offsets);
  return path && &file->threads[path->shown.thread] == thread ? path - file->paths : -2;
}

static size_t column_size(const struct file_layout *layout) {
  return layout->column + offsetof(struct costs, chores) + layout->chores * sizeof(double);
}

static bool take_column(const struct tare_region_file *file, const struct record *thread, size_t c,
                        struct loaded_column *column) {
  const struct file_layout *layout = &file->header.layout;
  const char *stored = (const char *)thread + layout->thread + c * column_size(layout);
  struct column_record *record = &column->record;
  take_fields(record, our_layout().column, stored, layout->column);
  memcpy(&record->costs, stored + layout->column, offsetof(struct costs, chores));
  column->chore_costs = (const void *)(stored + layout->column + offsetof(struct costs, chores));
  double unit = c == 0 ? file->ns_per_tick : 1;
  column->shown = (struct tare_region_column){.name = string_in(thread, record->name),
                                              .unit = string_in(thread, record->unit),
                                              .cause = string_in(thread, record->cause),
                                              .scale = record->scale,
                                              .own_cost = record->costs.own * unit,
                                              .pair_cost = record->costs.pair * unit,
                                              .path = record->path,
                                              .flags = record->flags};
  return column->shown.name && column->shown.unit && column->shown.cause;
}

static int add_thread(struct tare_region_file *file, uint64_t offset) {
  const struct file_layout *layout = &file->header.layout;
  const struct record *stored = (const void *)(file->bytes + offset);
  if (stored->size < layout->thread) return -EBADMSG;
  struct thread_record record;
  take_fields(&record, sizeof record, stored, layout->thread);
  size_t count = record.column_count;
  if (!count || count > 1 + TARE_MAX_EVENTS || record.series_count > count ||
      layout->thread + count * column_size(layout) > stored->size)
    return -EBADMSG;
  struct loaded_column *columns = calloc(count, sizeof *columns);
  if (!columns) return -ENOMEM;
  file->threads[file->process.thread_count++] =
      (struct loaded_thread){.offset = offset,
                             .current = record.current,
                             .base = record.base,
                             .series_count = record.series_count,
                             .inherited = record.inherited,
                             .shown = {.id = record.id,
                                       .ended = record.ended != 0,
                                       .too_deep = record.dropped[DROP_TOO_DEEP],
                                       .too_long = record.dropped[DROP_TOO_LONG],
                                       .too_many = record.dropped[DROP_TOO_MANY],
                                       .column_count = count,
                                       .other_threads = record.other_threads},
                             .columns = columns};
  for (size_t c = 0; c < count; c++) {
    if (!take_column(file, stored, c, &columns[c]) || columns[c].record.series < NO_SERIES ||
        columns[c].record.series >= (int)record.series_count)
      return -EBADMSG;
  }
  return columns[0].record.series == 0 ? 0 : -EBADMSG;
}

/* Of one copy of a path's totals. */
static size_t totals_size(const struct file_layout *layout, size_t series_count) {
  return copy_size(series_count) - CHORES * sizeof(uint64_t) + layout->chores * sizeof(uint64_t);
}

/* Loads in the opposite order to the writer's stores. */
static uint64_t bytes_of_ended_calls(const struct path_record *live, uint64_t calls) {
  uint64_t total = __atomic_load_n(&live->bytes.total, __ATOMIC_ACQUIRE);
  bool has_open_call = __atomic_load_n(&live->bytes.call, __ATOMIC_ACQUIRE) == calls;
  return has_open_call ? __atomic_load_n(&live->bytes.before, __ATOMIC_RELAXED) : total;
}

/* Copies the whole totals over our first copy. A busy writer leaves a gap at its next interrupt, if
 * not sooner. */
static bool copy_totals(const char *live, char *ours, size_t first_copy, size_t size,
                        uint64_t *calls, uint64_t *bytes) {
  const struct path_record *record = (const void *)live;
  const uint64_t *live_calls = &record->calls;
  for (unsigned attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
    *calls = __atomic_load_n(live_calls, __ATOMIC_ACQUIRE);
    memmove(ours + first_copy, live + first_copy + *calls % 2 * size, size);
    if (first_copy >= offsetof(struct path_record, bytes) + sizeof record->bytes)
      *bytes = bytes_of_ended_calls(record, *calls);
    order_loads();
    if (__atomic_load_n(live_calls, __ATOMIC_RELAXED) == *calls) return true;
    if (attempt > SPINS_BEFORE_BACKING_OFF) lock_back_off(attempt);
  }
  return false;
}

static struct path_totals totals_at(const struct tare_region_file *file, const char *copy,
                                    size_t series_count, uint64_t calls) {
  const uint64_t *chores = (const void *)(copy + sums_size(series_count));
  size_t chore_count = file->header.layout.chores;
  return (struct path_totals){.sums = (const void *)copy,
                              .chores = chores,
                              .chore_count = chore_count,
                              .snapshot_ticks = chores[chore_count],
                              .times = (const void *)(chores + chore_count + 1),
                              .calls = calls,
                              .ns_per_tick = file->ns_per_tick};
}

/* The latest call took no less than the shortest one. */
static void find_span(const struct tare_region_file *file, const struct path_record *record,
                      struct loaded_path *path) {
  uint64_t latest = record->latest_tick;
  if (!latest && record->calls == 1 && !record->abandoned) latest = record->first_tick;
  double first = (double)record->first_tick * file->ns_per_tick;
  double last = (double)latest * file->ns_per_tick + (double)path->values[0].minimum;
  if (!record->calls || first < 1 || first >= 0x1p63) return;
  path->shown.first_ns = (int64_t)first;
  path->shown.last_ns = latest && last >= first && last < 0x1p63 ? (int64_t)last : INT64_MAX;
}

static int add_path(struct tare_region_file *file, const char *live, uint64_t offset) {
  const struct file_layout *layout = &file->header.layout;
  char *bytes = file->bytes + offset;
  const struct record *stored = (const void *)bytes;
  if (stored->size < layout->path) return -EBADMSG;
  struct path_record record;
  take_fields(&record, sizeof record, stored, layout->path);
  struct loaded_thread *thread = find_thread(file, record.thread);
  if (!thread) return -EBADMSG;
  size_t size = totals_size(layout, thread->series_count);
  const char *name = string_in(stored, layout->path + 2 * size);
  int64_t parent = find_path(file, thread, record.parent);
  if (!name || parent < -1) return -EBADMSG;
  uint64_t added_bytes = 0;
  if (!copy_totals(live + offset, bytes, layout->path, size, &record.calls, &added_bytes))
    return -EAGAIN;
  struct tare_region_value *values = calloc(thread->shown.column_count, sizeof *values);
  if (!values) return -ENOMEM;
  file->paths[file->process.path_count++] =
      (struct loaded_path){offset,
                           record.flags,
                           {.name = name,
                            .thread = (size_t)(thread - file->threads),
                            .parent = parent,
                            .calls = record.calls,
                            .abandoned = record.abandoned,
                            .id = offset,
                            .inherited = !(record.flags & PATH_BORROWED_AT_FORK) &&
                                         thread->path_count++ < thread->inherited,
                            .other_threads = record.other_threads,
                            .bytes = added_bytes,
                            .borrowed = (record.flags & PATH_BORROWED) != 0},
                           values};
  struct path_totals totals =
      totals_at(file, bytes + layout->path, thread->series_count, record.calls);
  for (size_t c = 0; c < thread->shown.column_count; c++) {
    const struct loaded_column *column = &thread->columns[c];
    if (!value_compute(totals, &column->record, column->chore_costs, &values[c])) return -EBADMSG;
  }
  find_span(file, &record, &file->paths[file->process.path_count - 1]);
  return 0;
}

static int add_mistake(struct tare_region_file *file, uint64_t offset) {
  const struct record *stored = (const void *)(file->bytes + offset);
  const char *name = string_in(stored, file->header.layout.mistake);
  if (!name) return -EBADMSG;
  struct mistake_record record;
  take_fields(&record, sizeof record, stored, file->header.layout.mistake);
  const struct loaded_thread *thread = find_thread(file, record.thread);
  int64_t inside = thread ? find_path(file, thread, record.inside) : -2;
  if (inside < -1) return -EBADMSG;
  file->mistakes[file->process.mistake_count++] =
      (struct tare_region_mistake){name, (size_t)(thread - file->threads), inside, record.count};
  return 0;
}

static void relate_paths(struct tare_region_file *file) {
  for (size_t t = 0; t < file->process.thread_count; t++) {
    int64_t open = find_path(file, &file->threads[t], file->threads[t].current);
    for (; open >= 0 && file->paths[open].offset != file->threads[t].base;
         open = file->paths[open].shown.parent)
      file->paths[open].shown.open = 1;
  }
  for (size_t p = 0; p < file->process.path_count; p++) {
    const struct loaded_path *child = &file->paths[p];
    if (child->shown.parent < 0) continue;
    struct loaded_path *parent = &file->paths[child->shown.parent];
    if (parent->flags & PATH_NEVER_BEGUN) continue;
    bool whole = !parent->shown.open && !parent->shown.abandoned && !parent->shown.inherited &&
                 !(parent->flags & PATH_WAS_BASE);
    for (size_t c = 0; c < file->threads[child->shown.thread].shown.column_count; c++)
      value_exclude(&parent->values[c], &child->values[c], whole);
  }
}

static int add_records(struct tare_region_file *file, const char *live, uint64_t used) {
  size_t counts[RECORD_MISTAKE + 1] = {0};
  const struct record *record;
  for (uint64_t at = file->header.size; at < used; at += record->size) {
    record = (const void *)(file->bytes + at);
    if (!record->size || record->size % RECORD_ALIGNMENT || record->size > used - at ||
        !record->type)
      return -EBADMSG;
    /* Version 1 has no other types, and no seal to tell a new one from damage. */
    if (record->type > RECORD_MISTAKE && file->header.version == 1) return -EBADMSG;
    if (record->type <= RECORD_MISTAKE) counts[record->type]++;
  }
  file->threads = calloc(counts[RECORD_THREAD] + 1, sizeof *file->threads);
  file->paths = calloc(counts[RECORD_PATH] + 1, sizeof *file->paths);
  file->mistakes = calloc(counts[RECORD_MISTAKE] + 1, sizeof *file->mistakes);
  int error = file->threads && file->paths && file->mistakes ? 0 : -ENOMEM;
  for (uint64_t at = file->header.size; at < used && !error; at += record->size) {
    record = (const void *)(file->bytes + at);
    if (record->type == RECORD_THREAD) error = add_thread(file, at);
    if (record->type == RECORD_PATH) error = add_path(file, live, at);
    if (record->type == RECORD_MISTAKE) error = add_mistake(file, at);
  }
  if (!error) relate_paths(file);
  return error;
}

static void take_header(struct tare_region_file *file) {
  struct file_header *header = &file->header;
  header->host[sizeof header->host - 1] = '\0';
  header->run[sizeof header->run - 1] = '\0';
  header->command[sizeof header->command - 1] = '\0';
  header->boot[sizeof header->boot - 1] = '\0';
  header->cpu[sizeof header->cpu - 1] = '\0';
  file->ns_per_tick = (double)header->scaled_ns / (1U << TICKS_SHIFT);
  file->process =
      (struct tare_region_process){header->host,   header->command,    header->run,
                                   header->family, header->started_ns, header->ended_ns,
                                   header->pid,    header->rank,       .unsaved = header->unsaved};
  file->process.boot = header->boot;
  file->process.cpu = header->cpu;
  file->process.since_boot_ns = header->since_boot_ns;
  file->process.launch = header->launch;
  file->process.job_size = header->job_size;
  file->process.run_may_repeat = header->run_may_repeat;
}

/* For both, -ENODATA says that the file was cut meanwhile. */
static int load_finished(struct tare_region_file *file, int fd, uint64_t used) {
  for (uint64_t at = 0; at < used;) {
    ssize_t got = pread(fd, file->bytes + at, used - at, (off_t)at);
    if (got == 0 || (got < 0 && errno != EINTR)) return got ? -errno : -ENODATA;
    if (got > 0) at += (uint64_t)got;
  }
  if (file->header.seal != seal_of(file->bytes, used)) return -EBADMSG;
  return add_records(file, file->bytes, used);
}

/* Only a mapping is quick enough to find a gap between a busy writer's calls. */
static int load_live(struct tare_region_file *file, int fd, uint64_t used) {
  struct guard *guard = guard_map(fd, used);
  if (!guard) return -errno;
  bool was_blocked = guard_enter();
  memcpy(file->bytes, guard->first.start, used);
  int error = add_records(file, guard->first.start, used);
  guard_leave(was_blocked);
  /* A cut within the last page gives zeros, and no fault. */
  struct stat status;
  if (guard_is_cut_off(guard) || (fstat(fd, &status) == 0 && (uint64_t)status.st_size < used))
    error = -ENODATA;
  guard_release(guard);
  return error;
}

static int load(struct tare_region_file *file, int fd, uint64_t used) {
  file->bytes = malloc(used);
  if (!file->bytes) return -ENOMEM;
  take_header(file);
  return file->header.seal ? load_finished(file, fd, used) : load_live(file, fd, used);
}

static bool part_is_sound(uint32_t size, uint32_t least) {
  return size >= least && size <= LARGEST_PART && size % 8 == 0;
}

static bool header_is_sound(const struct file_header *header) {
  const struct file_layout *layout = &header->layout;
  return header->version && (header->version == 1) == (header->size == FIRST_HEADER_SIZE) &&
         header->size >= FIRST_HEADER_SIZE && header->size % RECORD_ALIGNMENT == 0 &&
         header->used >= header->size && header->used % RECORD_ALIGNMENT == 0 &&
         header->scaled_ns && layout->chores <= LARGEST_PART &&
         part_is_sound(layout->thread, first_layout.thread) &&
         part_is_sound(layout->column, first_layout.column) &&
         part_is_sound(layout->path, first_layout.path) &&
         part_is_sound(layout->mistake, first_layout.mistake);
}

static int read_file(struct tare_region_file *file, int fd, const char *path) {
  struct file_header header = {0};
  struct stat status;
  /* The header comes first: a file that is being written grows before `used` does. */
  ssize_t got = pread(fd, &header, sizeof header, 0);
  int cause = errno;
  bool known = fstat(fd, &status) == 0;
  if (!known) cause = errno;
  if (!known || (got < 0 && S_ISREG(status.st_mode)))
    return fail(-cause, "cannot read \"%.400s\": %s.", path, strerror(cause));
  if (!S_ISREG(status.st_mode) || memcmp(header.magic, FILE_MAGIC, sizeof header.magic) != 0)
    return fail(-EILSEQ, "\"%.400s\" is %s.", path, got == 0 ? "empty" : "not a tare region file");
  if (header.version > FILE_VERSION)
    return fail(-ENOTSUP,
                "\"%.400s\" has format %u, and this tare reads up to %d. Use a newer tare.", path,
                header.version, FILE_VERSION);
  if (got < FIRST_HEADER_SIZE || header.used > (uint64_t)status.st_size)
    return fail(-EBADMSG, "\"%.400s\" is cut short. Copy it again.", path);
  take_fields(&file->header, sizeof file->header, &header, header.size);
  if (header.version == 1) file->header.layout = first_layout;
  int error = header_is_sound(&file->header) ? load(file, fd, header.used) : -EBADMSG;
  if (error == -ENODATA) return fail(-EBADMSG, "\"%.400s\" was cut short while it was read.", path);
  if (error == -EBADMSG) return fail(error, "\"%.400s\" is damaged.", path);
  return error ? fail(error, "cannot read \"%.400s\": %s.", path, strerror(-error)) : 0;
}

int tare_region_file_open(struct tare_region_file **result, const char *path) {
  if (!result || !path) return fail(-EINVAL, "tare_region_file_open() was given a null pointer.");
  *result = NULL;
  int fd = open_past_standard_streams(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0);
  if (fd < 0) return fail(-errno, "cannot open \"%.400s\": %s.", path, strerror(errno));
  struct tare_region_file *file = calloc(1, sizeof *file);
  int error = file ? read_file(file, fd, path) : fail_no_memory();
  close(fd);
  if (error)
    tare_region_file_close(file);
  else
    *result = file;
  return error;
}

void tare_region_file_close(struct tare_region_file *file) {
  if (!file) return;
  for (size_t t = 0; t < file->process.thread_count; t++) free(file->threads[t].columns);
  for (size_t p = 0; p < file->process.path_count; p++) free(file->paths[p].values);
  free(file->threads);
  free(file->paths);
  free(file->mistakes);
  free(file->bytes);
  free(file);
}

const struct tare_region_process *tare_region_file_process(const struct tare_region_file *file) {
  return file ? &file->process : NULL;
}

const struct tare_region_thread *tare_region_file_thread(const struct tare_region_file *file,
                                                         size_t thread) {
  return file && thread < file->process.thread_count ? &file->threads[thread].shown : NULL;
}

const struct tare_region_column *tare_region_file_column(const struct tare_region_file *file,
                                                         size_t thread, size_t column) {
  const struct tare_region_thread *shown = tare_region_file_thread(file, thread);
  return shown && column < shown->column_count ? &file->threads[thread].columns[column].shown
                                               : NULL;
}

const struct tare_region_path *tare_region_file_path(const struct tare_region_file *file,
                                                     size_t path) {
  return file && path < file->process.path_count ? &file->paths[path].shown : NULL;
}

const struct tare_region_value *tare_region_file_value(const struct tare_region_file *file,
                                                       size_t path, size_t column) {
  const struct tare_region_path *shown = tare_region_file_path(file, path);
  return shown && tare_region_file_column(file, shown->thread, column)
             ? &file->paths[path].values[column]
             : NULL;
}

const struct tare_region_mistake *tare_region_file_mistake(const struct tare_region_file *file,
                                                           size_t mistake) {
  return file && mistake < file->process.mistake_count ? &file->mistakes[mistake] : NULL;
}
