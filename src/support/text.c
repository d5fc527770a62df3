#include "support/text.h"

#include <string.h>

char *text_trim(char *text) {
  while (text_is_space(*text)) text++;
  size_t length = strlen(text);
  while (length && text_is_space(text[length - 1])) length--;
  text[length] = '\0';
  return text;
}

bool text_is_word(const char *text, const char *word) {
  while (text_is_space(*text)) text++;
  for (; *word; word++, text++)
    if (text_lower(*text) != *word) return false;
  while (text_is_space(*text)) text++;
  return !*text;
}

void text_join(char *joined, size_t size, const char *const *texts) {
  size_t used = 0;
  for (; *texts; texts++) {
    size_t length = strnlen(*texts, size - 1 - used);
    memcpy(joined + used, *texts, length);
    used += length;
  }
  joined[used] = '\0';
}
