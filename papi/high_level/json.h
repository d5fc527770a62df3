/* Writes JSON in which, as in PAPI's, every value is a string. */
#ifndef TARE_PAPI_HIGH_LEVEL_JSON_H
#define TARE_PAPI_HIGH_LEVEL_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
  FILE *out;
  int depth;
  int row_depth; /* of the object that is on one line, or 0 */
  bool has_member;
};

/* `key` is NULL in an array and at the top. `bracket` is '{' or '['. */
void json_open(struct json *json, const char *key, char bracket);
void json_open_row(struct json *json);
void json_close(struct json *json, char bracket);

/* A byte that is not UTF-8 becomes the four characters \xNN. */
void json_text(struct json *json, const char *key, const char *text);
void json_integer(struct json *json, const char *key, int64_t number);
void json_real(struct json *json, const char *key, double number);

#endif
