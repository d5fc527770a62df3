// The file behind a mapping, wherever it now is: an ELF file with the mapping's build id, or else
// with its size and time. Its owner can truncate it, so it is not safe to map.
#pragma once

#include <tare/sample.h>

#include "profile/load/identity.h"
#include "record/naming/process_view.h"

namespace tare::cli::sampling::naming {

// The very file that the process has mapped, or one that it may read; or empty.
Descriptor open_recorded_file(const tare_mapping &mapping, const ProcessView &view);

// `file` if it is the recorded one, and otherwise empty.
Descriptor if_recorded(Descriptor file, const profile::Identity &identity);

}  // namespace tare::cli::sampling::naming
