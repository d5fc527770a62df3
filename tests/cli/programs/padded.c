/* The region "loop", with NOPS more instructions than it needs. */
#include <tare/region.h>

int main(void) {
  tare_region_begin("loop");
  for (volatile int i = 0; i < 1000; i++) continue;
  __asm__ volatile(".rept %c0\n nop\n .endr" : : "i"(NOPS));
  tare_region_end("loop");
  return 0;
}
