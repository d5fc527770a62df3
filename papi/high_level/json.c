#include "high_level/json.h"

#include <inttypes.h>
#include <locale.h>

/* 0 unless a well-formed character of several bytes begins here. */
static int sequence_length(const unsigned char *text) {
  static const unsigned smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  int length = *text >= 0xf8 ? 0 : *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : *text >= 0xc0 ? 2 : 0;
  unsigned code = *text & 0x7fu >> length;
  for (int i = 1; i < length; i++) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3f);
  }
  bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return code >= smallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

static void write_string(FILE *out, const char *text) {
  putc('"', out);
  for (const unsigned char *next = (const unsigned char *)text; *next;) {
    int length = sequence_length(next);
    if (length)
      fwrite(next, 1, (size_t)length, out);
    else if (*next >= 0x80)
      fprintf(out, "\\\\x%02x", *next);
    else if (*next < ' ' || *next == 0x7f)
      fprintf(out, "\\u%04x", *next);
    else
      fprintf(out, *next == '"' || *next == '\\' ? "\\%c" : "%c", *next);
    next += length ? length : 1;
  }
  putc('"', out);
}

static void break_line(const struct json *json) {
  if (!json->row_depth) fprintf(json->out, "\n%*s", 2 * json->depth, "");
}

static void begin_member(struct json *json, const char *key) {
  if (json->has_member) putc(',', json->out);
  json->has_member = true;
  if (json->depth) break_line(json);
  if (!key) return;
  write_string(json->out, key);
  putc(':', json->out);
}

void json_open(struct json *json, const char *key, char bracket) {
  begin_member(json, key);
  putc(bracket, json->out);
  json->depth++;
  json->has_member = false;
}

void json_open_row(struct json *json) {
  json_open(json, NULL, '{');
  json->row_depth = json->depth;
}

void json_close(struct json *json, char bracket) {
  json->depth--;
  if (json->has_member) break_line(json);
  if (json->row_depth > json->depth) json->row_depth = 0;
  putc(bracket, json->out);
  if (!json->depth) putc('\n', json->out);
  json->has_member = true;
}

void json_text(struct json *json, const char *key, const char *text) {
  begin_member(json, key);
  write_string(json->out, text);
}

void json_integer(struct json *json, const char *key, int64_t number) {
  begin_member(json, key);
  fprintf(json->out, "\"%" PRId64 "\"", number);
}

/* The program's locale may have a decimal comma. */
void json_real(struct json *json, const char *key, double number) {
  begin_member(json, key);
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), previous = uselocale(plain);
  fprintf(json->out, "\"%.9g\"", number);
  uselocale(previous);
  if (plain) freelocale(plain);
}
