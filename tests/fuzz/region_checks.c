#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <tare/region_file.h>
#include <unistd.h>

#include "checks.h"

enum { VERSION_OFFSET = 8, SEAL_OFFSET = 768 };

static const char *check_value(const struct tare_region_value *value) {
  if (value->status == TARE_NOT_COUNTED)
    return value->raw == TARE_MISSING && value->net == TARE_MISSING ? NULL
                                                                    : "a missing value has a count";
  if (value->net < 0 || value->net > value->raw) return "a net value is outside 0 to raw";
  if (value->minimum < 0 || value->minimum > value->maximum) return "the extremes are out of order";
  if (!(value->coverage >= 0 && value->coverage <= 1)) return "the coverage is outside 0 to 1";
  if (!(value->noise >= 0)) return "the noise is negative or no number";
  if (value->exclusive_status != TARE_NOT_COUNTED &&
      (value->raw_exclusive < 0 || value->raw_exclusive > value->raw || value->net_exclusive < 0))
    return "an exclusive value is outside 0 to the inclusive one";
  return NULL;
}

static const char *check_path(const struct tare_region_file *file, size_t index) {
  const struct tare_region_path *path = tare_region_file_path(file, index);
  const struct tare_region_thread *thread = tare_region_file_thread(file, path->thread);
  if (!thread || path->parent >= (int64_t)index) return "a path has no thread, or a later parent";
  const char *fault = strlen(path->name) < UINT32_MAX ? NULL : "a name has no end";
  for (size_t column = 0; column < thread->column_count && !fault; column++)
    fault = check_value(tare_region_file_value(file, index, column));
  return fault;
}

static const char *check_copy(const char *data, size_t size, bool unsealed) {
  int fd = memfd_create("regions", MFD_CLOEXEC);
  if (fd < 0 || write(fd, data, size) != (ssize_t)size) return "the file could not be written";
  if (unsealed && pwrite(fd, &(uint64_t){0}, sizeof(uint64_t), SEAL_OFFSET) < 0)
    return "the seal could not be taken off";
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  struct tare_region_file *file;
  int error = tare_region_file_open(&file, path);
  close(fd);
  if (error) {
    bool explained = (error == -EILSEQ || error == -EBADMSG || error == -ENOTSUP) &&
                     strstr(tare_last_error(), path);
    return explained ? NULL : "a file is refused without its name or cause";
  }
  const struct tare_region_process *process = tare_region_file_process(file);
  const char *fault = NULL;
  for (size_t i = 0; i < process->path_count && !fault; i++) fault = check_path(file, i);
  for (size_t i = 0; i < process->mistake_count && !fault; i++) {
    const struct tare_region_mistake *mistake = tare_region_file_mistake(file, i);
    if (mistake->thread >= process->thread_count || mistake->inside >= (int64_t)process->path_count)
      fault = "a mistake has no thread or path";
  }
  tare_region_file_close(file);
  return fault;
}

/* A seal turns nearly every changed input away, so the records are also read without it. */
const char *check_region_file(const char *data, size_t size) {
  const char *fault = check_copy(data, size, false);
  bool has_seal = size > SEAL_OFFSET && data[VERSION_OFFSET] > 1;
  return fault || !has_seal ? fault : check_copy(data, size, true);
}
