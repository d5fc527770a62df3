#include "library.h"

const int library_version = PAPI_VERSION;
const int library_preset_count = PAPI_END_idx;

/* By this `tare run --papi` tells the drop-in from PAPI, whatever file it was linked into. */
__attribute__((visibility("default"))) const char PAPI_tare_drop_in = 1;
