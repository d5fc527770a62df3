#pragma once

#include <tare/sample.h>

#include "record/probes/event_group.h"
#include "record/probes/instruction.h"

namespace tare::cli::probes {

// The nanoseconds that one begin probe and one end probe cost together. `begin` and `end` say how
// the kernel handles the probed instructions. It is measured on the recorder's own code.
double measure_pair(EventGroup &group, Handling begin, Handling end, tare_probe_kind kind);

// Defines an event in that code, which no recorded program hits, and gives its id.
uint64_t define_idle_event(EventGroup &group, const char *name);

}  // namespace tare::cli::probes
