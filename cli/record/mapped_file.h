// The file behind a mapping of a running process, wherever it now is.
#pragma once

#include <tare/sample.h>

#include "support/descriptor.h"

namespace tare::cli::sampling {

// An ELF file with the mapping's build id, or else with its size and time; or empty. Its owner can
// truncate it, so it is not safe to map. Once the process has ended its rights are unknown, and the
// path is opened with the recorder's: none of the file's bytes may go into a recording.
Descriptor open_mapped_file(const tare_mapping &mapping);

}  // namespace tare::cli::sampling
