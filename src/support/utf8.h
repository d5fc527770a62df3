/* Where UTF-8 characters begin and end. It is inline, so that the drop-in and the command can use
 * it too. */
#ifndef TARE_SUPPORT_UTF8_H
#define TARE_SUPPORT_UTF8_H

#include <stdbool.h>
#include <stddef.h>

static inline bool utf8_continues(char byte) {
  return (byte & 0xc0) == 0x80;
}

/* The length of a character that begins with this byte. 0 if no character of several bytes does. */
static inline size_t utf8_announced_length(unsigned char first) {
  return first >= 0xf8 ? 0 : first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc0 ? 2 : 0;
}

struct utf8_character {
  unsigned code;
  size_t length; /* 0 unless it is well formed and has several bytes */
};

static inline struct utf8_character utf8_decode(const char *text) {
  static const unsigned smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  size_t length = utf8_announced_length((unsigned char)*text);
  struct utf8_character character = {(unsigned char)*text & 0x7fU >> length, 0};
  for (size_t i = 1; i < length; i++) {
    if (!utf8_continues(text[i])) return character;
    character.code = character.code << 6 | (text[i] & 0x3f);
  }
  bool is_surrogate = character.code >= 0xd800 && character.code < 0xe000;
  if (character.code >= smallest[length] && character.code <= 0x10ffff && !is_surrogate)
    character.length = length;
  return character;
}

/* Where to cut a text of at least `most` bytes so that no character is split. `most` is 3 or more.
 * Bytes past it are not read. */
static inline size_t utf8_cut_length(const char *text, size_t most) {
  size_t tail = 1;
  while (tail < 3 && utf8_continues(text[most - tail])) tail++;
  return utf8_announced_length((unsigned char)text[most - tail]) > tail ? most - tail : most;
}

#endif
