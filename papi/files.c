#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "errors.h"

static _Thread_local int failure;

void files_watch(void) {
  failure = 0;
}

int files_check(void) {
  if (!failure) return PAPI_OK;
  errno = failure;
  return refuse(PAPI_ESYS, "a file in /proc or /sys could not be read. errno says why.");
}

int files_failure(void) {
  return -failure;
}

static bool read_text(char *text, size_t size, const char *path_format, va_list arguments) {
  char path[256];
  vsnprintf(path, sizeof path, path_format, arguments);
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  size_t length = 0;
  ssize_t got = -1;
  while (fd >= 0 && (got = read(fd, text + length, size - 1 - length)) > 0) length += (size_t)got;
  if (got < 0 && (is_shortage(-errno) || errno == EPERM)) failure = errno;
  if (fd >= 0) close(fd);
  text[length && text[length - 1] == '\n' ? length - 1 : length] = '\0';
  return length > 0;
}

bool file_text(char *text, size_t size, const char *path_format, ...) {
  va_list arguments;
  va_start(arguments, path_format);
  bool found = read_text(text, size, path_format, arguments);
  va_end(arguments);
  return found;
}

long long file_number(const char *path_format, ...) {
  char text[32];
  va_list arguments;
  va_start(arguments, path_format);
  bool found = read_text(text, sizeof text, path_format, arguments);
  va_end(arguments);
  return found ? strtoll(text, NULL, 10) : -1;
}

const char *text_field(const char *text, const char *key) {
  size_t length = strlen(key);
  for (const char *line = text; line; line = strchr(line, '\n')) {
    line += *line == '\n';
    if (strncmp(line, key, length) != 0) continue;
    const char *colon = line + length + strspn(line + length, " \t");
    if (*colon == ':') return colon + 1 + strspn(colon + 1, " \t");
  }
  return NULL;
}
