/* Text as people type it. Nothing here depends on the locale. */
#ifndef TARE_SUPPORT_TEXT_H
#define TARE_SUPPORT_TEXT_H

#include <stdbool.h>
#include <stddef.h>

static inline bool text_is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool text_is_digit(char c) {
  return c >= '0' && c <= '9';
}

/* A letter or an underscore. */
static inline bool text_is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static inline char text_lower(char c) {
  return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

/* Whether `text` is the lower-case `word`, give or take case and surrounding space. */
bool text_is_word(const char *text, const char *word);

/* Fills an array with the texts, as far as they fit. Unlike snprintf(), it maps no pages of libc.
 */
#define TEXT_JOIN(array, ...) \
  text_join(array, sizeof(array), (const char *const[]){__VA_ARGS__, NULL})
void text_join(char *joined, size_t size, const char *const *texts);

#endif
