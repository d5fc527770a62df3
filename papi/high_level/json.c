#include "high_level/json.h"

#include <inttypes.h>
#include <locale.h>

#include "../../src/support/utf8.h"

static void write_string(FILE *out, const char *text) {
  putc('"', out);
  for (const unsigned char *next = (const unsigned char *)text; *next;) {
    size_t length = utf8_decode((const char *)next).length;
    if (length)
      fwrite(next, 1, length, out);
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
