#include <string.h>

#include "fortran/subroutines.h"

const char *from_fortran(char *buffer, size_t size, const char *text, text_length length) {
  size_t used = length > 0 ? strnlen(text, (size_t)length) : 0;
  while (used && text[used - 1] == ' ') used--;
  if (used >= size) used = size - 1;
  memcpy(buffer, text, used);
  buffer[used] = '\0';
  return buffer;
}

void to_fortran(char *text, text_length length, const char *from) {
  if (length <= 0) return;
  size_t used = strnlen(from, (size_t)length);
  memcpy(text, from, used);
  memset(text + used, ' ', (size_t)length - used);
}
