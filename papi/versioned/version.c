#include "library.h"

const int library_version = PAPI_VERSION;
