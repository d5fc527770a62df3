/* A module with libtare linked into it, and with names of its own that libtare also uses inside. */
#include <tare/region.h>

int fail(void) {
  return -1;
}

int calibrate(void) {
  static _Thread_local struct tare_set *set; /* left running, for the thread's end to release */
  if (tare_open(&set, "task-clock", NULL) < 0 || tare_start(set) < 0) return fail();
  return tare_region_begin("plugin") || tare_region_end("plugin");
}
