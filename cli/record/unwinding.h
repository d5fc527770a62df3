// Turns the registers and stack bytes of a sample into a chain of addresses.
#pragma once

#include <memory>

#include "record/stage.h"

namespace tare::cli::sampling {

enum class CallGraph : uint8_t { automatic, frame_pointers, dwarf };

std::unique_ptr<Stage> unwinding_stage(const tare_sampling &sampling, CallGraph how);

// What the stage takes for a sample, as timed on a stack of the recorder's own.
double unwinding_ns();

}  // namespace tare::cli::sampling
