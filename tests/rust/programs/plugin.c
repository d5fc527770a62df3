/* A C library that marks with its own libtare. */
#include <tare/region.h>
#include <tare/sample.h>

void plugin_mark(void) {
  tare_region_begin("in C");
  tare_region_end("in C");
  tare_request_begin(9);
  tare_request_end();
}
