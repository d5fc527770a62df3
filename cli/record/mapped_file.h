// The file behind a mapping of a running process, wherever it now is.
#pragma once

#include <tare/sample.h>

#include "support/descriptor.h"

namespace tare::cli::sampling {

// Opens an ELF file with the mapping's build id, or else with its size and time. Empty if there is
// none. Do not map it, as its owner can truncate it. If the process has ended, the path is opened
// with the recorder's own rights. So none of the file's bytes may go into a recording.
Descriptor open_mapped_file(const tare_mapping &mapping);

}  // namespace tare::cli::sampling
