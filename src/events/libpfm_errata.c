#include "events/libpfm_errata.h"

/* From Ice Lake and Sapphire Rapids in libpfm4 4.13. A code is the unit mask and the event. */
static const struct {
  const char *event, *mask;
  uint16_t wrong, right, config1;
} errata[] = {
    {"TOPDOWN", "BACKEND_BOUND_SLOTS", 0x0200, 0x02a4, 0},
    {"TOPDOWN", "BAD_SPEC_SLOTS", 0x0400, 0x04a4, 0},
    {"TOPDOWN", "BR_MISPREDICT_SLOTS", 0x0800, 0x08a4, 0},
    {"TOPDOWN", "MEMORY_BOUND_SLOTS", 0x1000, 0x10a4, 0},
    {"INST_RETIRED", "ANY", 0x01c0, 0x00c0, 0},
    {"INT_MISC", "UNKNOWN_BRANCH_CYCLES", 0x07ad, 0x40ad, 7},
    {"MEM_LOAD_MISC_RETIRED", "UC", 0x04c4, 0x04d4, 0},
    {"MEM_TRANS_RETIRED", "STORE_SAMPLE", 0x03cd, 0x02cd, 0},
    {"UOPS_RETIRED", "MS", 0x08c2, 0x04c2, 8},
    /* These two are Intel's codes for fixed counters, but not every kernel knows them. */
    {"INST_RETIRED", "ANY", 0x0100, 0x00c0, 0},
    {"CPU_CLK_UNHALTED", "THREAD", 0x0200, 0x003c, 0},
};

void libpfm_correct(struct span event, struct span mask, struct perf_event_attr *attr) {
  for (size_t i = 0; i < COUNT_OF(errata); i++) {
    if ((attr->config & UINT16_MAX) != errata[i].wrong || !span_is(event, errata[i].event) ||
        !span_is(mask, errata[i].mask))
      continue;
    attr->config ^= errata[i].wrong ^ errata[i].right;
    attr->config1 |= errata[i].config1;
  }
}
