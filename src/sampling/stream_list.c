#include "sampling/stream_list.h"

#include <linux/perf_event.h>

static struct tare_stream software(int32_t role, const char *event, uint64_t config) {
  return (struct tare_stream){
      .event = event, .type = PERF_TYPE_SOFTWARE, .config = config, .role = role};
}

static uint32_t imply(struct tare_stream *items, const struct tare_sampling *sampling) {
  const struct tare_stream sampled = {
      .event = sampling->event, .type = sampling->type, .config = sampling->config};
  uint32_t count = 1;
  items[0] = sampled;
  items[0].role = TARE_ROLE_SAMPLES;
  items[0].sample_type = sampling->sample_type;
  if (sampling->flags & TARE_SAMPLE_FAULTS)
    items[count++] = software(TARE_ROLE_FAULTS, "page-faults", PERF_COUNT_SW_PAGE_FAULTS);
  if (sampling->flags & TARE_SAMPLE_SWITCHES)
    items[count++] = software(TARE_ROLE_SWITCHES, "dummy", PERF_COUNT_SW_DUMMY);
  if (sampling->flags & TARE_SAMPLE_MAPPINGS)
    items[count++] = software(TARE_ROLE_TASKS, "dummy", PERF_COUNT_SW_DUMMY);
  items[count] = sampled;
  items[count].role = TARE_ROLE_TOTAL;
  return count + 1;
}

void stream_list_attach(struct stream_list *list, struct tare_sampling *sampling) {
  list->is_implied = sampling->stream_count == 0;
  list->count = list->is_implied ? imply(list->items, sampling) : (uint32_t)sampling->stream_count;
  list->of_faults = 0;
  for (uint32_t i = list->count; i-- > 0;) {
    list->items[i].size = sizeof list->items[i];
    list->pointers[i] = &list->items[i];
    if (list->items[i].role == TARE_ROLE_FAULTS) list->of_faults = i;
  }
  sampling->streams = list->pointers;
  sampling->stream_count = list->count;
}
