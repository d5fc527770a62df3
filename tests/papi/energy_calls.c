/* Makes the calls that its arguments name on one event set, and prints what they give.
 * FILE<TEXT writes a file, and +NAME and -NAME mark a region. */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern long seconds_skipped;

static int set = PAPI_NULL;

static int show(int result, const long long *values) {
  for (int i = 0; i < PAPI_num_events(set); i++) printf(i ? " %lld" : "%lld", values[i]);
  puts("");
  return result;
}

static int list(const char *name) {
  int index = PAPI_get_component_index(name), code = PAPI_NATIVE_MASK, count = 0;
  const PAPI_component_info_t *component = PAPI_get_component_info(index);
  if (component->disabled) puts(component->disabled_reason);
  PAPI_event_info_t info;
  for (int step = PAPI_ENUM_FIRST; PAPI_enum_cmp_event(&code, step, index) == PAPI_OK;
       step = PAPI_ENUM_EVENTS, count++) {
    if (PAPI_get_event_info(code, &info) || PAPI_query_event(code)) return PAPI_EBUG;
    if (info.component_index != index || info.data_type != PAPI_DATATYPE_UINT64) return PAPI_EBUG;
    printf("%s [%s]\n", info.symbol, info.units);
  }
  return count == component->num_native_events && count == component->num_cntrs ? 0 : PAPI_EBUG;
}

static int store(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  return !file || fputs(text, file) < 0 || fclose(file);
}

static int perform(char *word) {
  static long long totals[8];
  long long values[8] = {1000, 1000};
  char *text = strchr(word, '<');
  if (text) return *text = '\0', store(word, text + 1);
  if (*word == '+') return PAPI_hl_region_begin(word + 1);
  if (*word == '-') return PAPI_hl_region_end(word + 1);
  if (strncmp(word, "list=", 5) == 0) return list(word + 5);
  if (strncmp(word, "skip=", 5) == 0) return seconds_skipped += strtol(word + 5, NULL, 10), 0;
  if (strcmp(word, "start") == 0) return PAPI_start(set);
  if (strcmp(word, "reset") == 0) return PAPI_reset(set);
  if (strcmp(word, "write") == 0) return PAPI_write(set, values);
  if (strcmp(word, "read") == 0) return show(PAPI_read(set, values), values);
  if (strcmp(word, "stop") == 0) return show(PAPI_stop(set, values), values);
  if (strcmp(word, "accum") == 0) return show(PAPI_accum(set, totals), totals);
  if (strcmp(word, "close-all") != 0) return PAPI_add_named_event(set, word);
  for (int fd = 3; fd < 64; fd++) close(fd);
  return PAPI_OK;
}

int main(int count, char **words) {
  if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set))
    return 1;
  for (int i = 1; i < count; i++) {
    int result = perform(words[i]);
    if (result != PAPI_OK) printf("%s gave %d\n", words[i], result), PAPI_perror(words[i]);
  }
  return 0;
}
