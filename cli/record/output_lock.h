// Keeps a recorder from writing over what it must not: a user's file, or another recorder's.
#pragma once

#include <string>

#include "support/descriptor.h"
#include "support/errors.h"

namespace tare::cli::sampling {

// Locks the file until the descriptor is closed. Throws if another recorder has locked it.
void lock_output(const Descriptor &file, const std::string &path);

// Locks the regular file at `path` in order to replace it, and resolves the links in `path`. Throws
// if the file is not empty and `overwrite` is false, or if it is another rank's recording.
Descriptor lock_to_replace(std::string &path, bool overwrite);

Error exists_error(const std::string &path);

}  // namespace tare::cli::sampling
