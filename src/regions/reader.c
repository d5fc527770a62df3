/* Reads a region file, trusting nothing in it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel/ticks.h"
#include "regions/values.h"
#include "support/error.h"
#include "support/lock.h"

enum { SPINS_BEFORE_BACKING_OFF = 100000, COPY_ATTEMPTS = SPINS_BEFORE_BACKING_OFF + 50000 };

/* `offset` comes first in both, for compare_offsets(). */
struct thread {
  uint64_t offset;
  const struct thread_record *record; /* in the file's `bytes` */
  struct tare_region_thread shown;
  struct tare_region_column *columns;
  size_t path_count;
};

struct path {
  uint64_t offset;
  struct tare_region_path shown;
  struct tare_region_value *values;
};

struct tare_region_file {
  char *bytes; /* a private copy, so that what was checked stays so */
  struct tare_region_process process;
  struct thread *threads;
  struct path *paths;
  struct tare_region_mistake *mistakes;
  double ns_per_tick;
};

static const char *string_in(const struct record *record, size_t offset) {
  const char *text = (const char *)record + offset;
  return offset < record->size && memchr(text, 0, record->size - offset) ? text : NULL;
}

static int compare_offsets(const void *key, const void *item) {
  uint64_t a = *(const uint64_t *)key, b = *(const uint64_t *)item;
  return (a > b) - (a < b);
}

static struct thread *find_thread(const struct tare_region_file *file, uint64_t offset) {
  return bsearch(&offset, file->threads, file->process.thread_count, sizeof *file->threads,
                 compare_offsets);
}

/* The index of one of the thread's paths, -1 for offset 0, or -2 if there is no such path. */
static int64_t find_path(const struct tare_region_file *file, const struct thread *thread,
                         uint64_t offset) {
  if (!offset) return -1;
  const struct path *path =
      bsearch(&offset, file->paths, file->process.path_count, sizeof *path, compare_offsets);
  return path && &file->threads[path->shown.thread] == thread ? path - file->paths : -2;
}

static int add_thread(struct tare_region_file *file, uint64_t offset) {
  const struct thread_record *record = (const void *)(file->bytes + offset);
  size_t count = record->column_count;
  if (!count || count > 1 + TARE_MAX_EVENTS || record->series_count > count ||
      sizeof *record + count * sizeof *record->columns > record->record.size ||
      record->columns[0].series != 0)
    return -EBADMSG;
  struct tare_region_column *columns = calloc(count, sizeof *columns);
  if (!columns) return -ENOMEM;
  file->threads[file->process.thread_count++] =
      (struct thread){offset,
                      record,
                      {record->id, record->ended != 0, record->dropped[DROP_TOO_DEEP],
                       record->dropped[DROP_TOO_LONG], record->dropped[DROP_TOO_MANY], count},
                      columns,
                      0};
  for (size_t c = 0; c < count; c++) {
    const struct column_record *stored = &record->columns[c];
    double unit = c == 0 ? file->ns_per_tick : 1;
    columns[c] = (struct tare_region_column){string_in(&record->record, stored->name),
                                             string_in(&record->record, stored->unit),
                                             string_in(&record->record, stored->cause),
                                             stored->scale,
                                             stored->costs.own * unit,
                                             stored->costs.pair * unit,
                                             stored->path};
    if (!columns[c].name || !columns[c].unit || !columns[c].cause || stored->series < NO_SERIES ||
        stored->series >= (int)record->series_count)
      return -EBADMSG;
  }
  return 0;
}

/* Copies the whole sums. A busy writer leaves a gap at its next interrupt, if not sooner. */
static bool copy_sums(const struct path_record *live, struct path_record *ours, size_t series) {
  for (unsigned attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
    ours->calls = __atomic_load_n(&live->calls, __ATOMIC_ACQUIRE);
    memcpy(path_sums(ours, series, 0), path_sums(live, series, ours->calls), copy_size(series));
    order_loads();
    if (__atomic_load_n(&live->calls, __ATOMIC_RELAXED) == ours->calls) return true;
    if (attempt > SPINS_BEFORE_BACKING_OFF) lock_back_off(attempt);
  }
  return false;
}

static int add_path(struct tare_region_file *file, const char *live, uint64_t offset) {
  struct path_record *record = (void *)(file->bytes + offset);
  struct thread *thread = find_thread(file, record->thread);
  if (!thread) return -EBADMSG;
  size_t series_count = thread->record->series_count;
  const char *name = string_in(&record->record, path_name_offset(series_count));
  int64_t parent = find_path(file, thread, record->parent);
  if (!name || parent < -1) return -EBADMSG;
  if (!copy_sums((const void *)(live + offset), record, series_count)) return -EAGAIN;
  struct tare_region_value *values = calloc(thread->shown.column_count, sizeof *values);
  if (!values) return -ENOMEM;
  file->paths[file->process.path_count++] = (struct path){
      offset,
      {name, (size_t)(thread - file->threads), parent, record->calls, record->abandoned, 0, offset,
       thread->path_count++ < thread->record->inherited},
      values};
  struct path_totals totals = {path_sums(record, series_count, 0), series_count, record->calls,
                               file->ns_per_tick};
  for (size_t c = 0; c < thread->shown.column_count; c++)
    if (!value_compute(totals, &thread->record->columns[c], &values[c])) return -EBADMSG;
  return 0;
}

static int add_mistake(struct tare_region_file *file, uint64_t offset) {
  const struct mistake_record *record = (const void *)(file->bytes + offset);
  const struct thread *thread = find_thread(file, record->thread);
  const char *name = string_in(&record->record, sizeof *record);
  int64_t inside = thread ? find_path(file, thread, record->inside) : -2;
  if (!name || inside < -1) return -EBADMSG;
  file->mistakes[file->process.mistake_count++] =
      (struct tare_region_mistake){name, (size_t)(thread - file->threads), inside, record->count};
  return 0;
}

static void relate_paths(struct tare_region_file *file) {
  for (size_t t = 0; t < file->process.thread_count; t++) {
    int64_t open = find_path(file, &file->threads[t], file->threads[t].record->current);
    for (; open >= 0; open = file->paths[open].shown.parent) file->paths[open].shown.open = 1;
  }
  for (size_t p = 0; p < file->process.path_count; p++) {
    const struct path *child = &file->paths[p];
    if (child->shown.parent < 0) continue;
    struct path *parent = &file->paths[child->shown.parent];
    bool whole = !parent->shown.open && !parent->shown.abandoned && !parent->shown.inherited;
    for (size_t c = 0; c < file->threads[child->shown.thread].shown.column_count; c++)
      value_exclude(&parent->values[c], &child->values[c], whole);
  }
}

static int add_records(struct tare_region_file *file, const char *live, uint64_t used) {
  size_t counts[RECORD_MISTAKE + 1] = {0};
  const struct record *record;
  for (uint64_t at = sizeof(struct file_header); at < used; at += record->size) {
    record = (const void *)(file->bytes + at);
    if (!record->size || record->size % RECORD_ALIGNMENT || record->size > used - at ||
        record->type < RECORD_PADDING || record->type > RECORD_MISTAKE)
      return -EBADMSG;
    counts[record->type]++;
  }
  file->threads = calloc(counts[RECORD_THREAD] + 1, sizeof *file->threads);
  file->paths = calloc(counts[RECORD_PATH] + 1, sizeof *file->paths);
  file->mistakes = calloc(counts[RECORD_MISTAKE] + 1, sizeof *file->mistakes);
  int error = file->threads && file->paths && file->mistakes ? 0 : -ENOMEM;
  for (uint64_t at = sizeof(struct file_header); at < used && !error; at += record->size) {
    record = (const void *)(file->bytes + at);
    if (record->type == RECORD_THREAD) error = add_thread(file, at);
    if (record->type == RECORD_PATH) error = add_path(file, live, at);
    if (record->type == RECORD_MISTAKE) error = add_mistake(file, at);
  }
  if (!error) relate_paths(file);
  return error;
}

static void take_header(struct tare_region_file *file) {
  struct file_header *header = (void *)file->bytes;
  header->host[sizeof header->host - 1] = '\0';
  header->run[sizeof header->run - 1] = '\0';
  header->command[sizeof header->command - 1] = '\0';
  file->ns_per_tick = (double)header->scaled_ns / (1U << TICKS_SHIFT);
  file->process =
      (struct tare_region_process){header->host,   header->command,    header->run,
                                   header->family, header->started_ns, header->ended_ns,
                                   header->pid,    header->rank,       .unsaved = header->unsaved};
}

static int load(struct tare_region_file *file, int fd, uint64_t used) {
  char *live = mmap(NULL, used, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
  if (live == MAP_FAILED) return -errno;
  file->bytes = malloc(used);
  int error = -ENOMEM;
  if (file->bytes) {
    memcpy(file->bytes, live, used);
    take_header(file);
    error = add_records(file, live, used);
  }
  munmap(live, used);
  return error;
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
  if (got != sizeof header || header.used > (uint64_t)status.st_size)
    return fail(-EBADMSG, "\"%.400s\" is cut short. Copy it again.", path);
  bool sound = header.version && header.size == sizeof header && header.used >= sizeof header &&
               header.used % RECORD_ALIGNMENT == 0 && header.scaled_ns;
  int error = sound ? load(file, fd, header.used) : -EBADMSG;
  if (error == -EBADMSG) return fail(error, "\"%.400s\" is damaged.", path);
  return error ? fail(error, "cannot read \"%.400s\": %s.", path, strerror(-error)) : 0;
}

int tare_region_file_open(struct tare_region_file **result, const char *path) {
  if (!result || !path) return fail(-EINVAL, "tare_region_file_open() was given a null pointer.");
  *result = NULL;
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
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
  return shown && column < shown->column_count ? &file->threads[thread].columns[column] : NULL;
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
