#pragma once

#include <tare/sample.h>

#include "record/probes/event_group.h"
#include "record/probes/instruction.h"

namespace tare::cli::probes {

// The nanoseconds that a hit of a begin and of an end take together, on instructions that the
// kernel handles in these ways. It is measured on the recorder's own code.
double measure_pair(EventGroup &group, Handling begin, Handling end, tare_probe_kind kind);

// Defines an event in that code, which no recorded program hits, and gives its id.
uint64_t define_idle_event(EventGroup &group, const char *name);

}  // namespace tare::cli::probes
