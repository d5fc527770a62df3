#include "region_loops.h"

#include <tare/region.h>

#define KNOWN_WORK() __asm__ volatile(".rept 1000\nnop\n.endr")

void mark_known_work(int calls) {
  for (int i = 0; i < calls; i++) {
    tare_region_begin("known");
    KNOWN_WORK();
    tare_region_end("known");
  }
}

void mark_parent(const char *child) {
  tare_region_begin("parent");
  KNOWN_WORK();
  for (int i = 0; i < CHILDREN; i++) {
    tare_region_begin(child);
    tare_region_end(child);
  }
  tare_region_end("parent");
}

void mark_parent_of_handles(const char *child) {
  const struct tare_region *handle = tare_region_handle(child);
  tare_region_begin("parent");
  KNOWN_WORK();
  for (int i = 0; i < CHILDREN; i++) {
    tare_region_enter(handle);
    tare_region_leave(handle);
  }
  tare_region_end("parent");
}
