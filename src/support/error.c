#include "support/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <tare/tare.h>

static _Thread_local char last_error[ERROR_TEXT_SIZE];

int fail(int code, const char *format, ...) {
  char text[ERROR_TEXT_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  for (unsigned char *c = (unsigned char *)text; *c; c++) {
    if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) c[0] = c[1] = '?'; /* C1, in UTF-8 */
    if (*c < ' ' || *c == 0x7f) *c = '?';
  }
  memcpy(last_error, text, strlen(text) + 1);
  return code;
}

int fail_no_memory(void) {
  return fail(-ENOMEM, "out of memory.");
}

const char *tare_last_error(void) {
  return last_error;
}
