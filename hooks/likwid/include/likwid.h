/* Builds source that has LIKWID's marker calls against libtare, without LIKWID. Each marked region
 * becomes one of tare's. Nothing else of LIKWID's library is here. */
#ifndef TARE_LIKWID_H
#define TARE_LIKWID_H

#include "likwid-calls.h"
#include "likwid-marker.h"

#endif
