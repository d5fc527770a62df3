/* The reader's own program, wherever the manual runs one. */
#include <tare/region.h>

int main(void) {
  tare_region_begin("solve");
  for (volatile int i = 0; i < 20000000; i++) continue;
  return tare_region_end("solve");
}
