// Looks for debug files and for copies of binaries, in local folders only.
#pragma once

#include <elfutils/libdwfl.h>

#include <string>
#include <vector>

#include "profile/load/identity.h"

namespace tare::cli::profile {

// What the file at `path` says of its debug file, or of the supplementary file that dwz made.
struct DebugLink {
  std::string path;
  const char *name;  // may be null
  GElf_Word checksum;
};

// For Dwfl_Callbacks.debuginfo_path.
char **debug_search_path();

// Whether a search would open a pipe or a device among the recorded program's files.
bool leads_to_special_file(const DebugLink &link);

// libdwfl's search, for a file whose build id or checksum is right. A descriptor, or -1.
int find_debug_file(Dwfl_Module *module, const DebugLink &link, char **found);

// Where a file with this build id, or else its debug file, may be when it is not at its path.
std::vector<std::string> places_of_copies(const Identity &identity);

}  // namespace tare::cli::profile
