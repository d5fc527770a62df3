// The file behind a mapping of a running process, wherever it now is.
#pragma once

#include <tare/sample.h>

#include "support/descriptor.h"

namespace tare::cli::sampling {

// Empty if no regular file can be had. It may be a later file of the same name, so compare its
// build id with the mapping's.
Descriptor open_mapped_file(const tare_mapping &mapping);

}  // namespace tare::cli::sampling
