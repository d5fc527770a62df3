#include "profile/names/debug_search.h"

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <sstream>

namespace tare::cli::profile {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> debug_folders() {
  std::vector<std::string> folders;
  const char *given = std::getenv("TARE_DEBUG_PATH");
  std::istringstream list(given ? given : "");
  std::error_code ignored;
  for (std::string folder; std::getline(list, folder, ':');)
    if (!folder.empty()) folders.push_back(fs::absolute(folder, ignored));
  folders.emplace_back("/usr/lib/debug");
  return folders;
}

// When libdwfl finds nothing it asks the servers in this variable, which many systems set.
class NoDebugServers {
 public:
  NoDebugServers() {
    if (const char *servers = std::getenv(variable)) servers_ = servers;
    unsetenv(variable);
  }
  NoDebugServers(const NoDebugServers &) = delete;
  NoDebugServers &operator=(const NoDebugServers &) = delete;
  ~NoDebugServers() {
    if (servers_) setenv(variable, servers_->c_str(), 1);
  }

 private:
  static constexpr const char *variable = "DEBUGINFOD_URLS";
  std::optional<std::string> servers_;
};

}  // namespace

char **debug_search_path() {
  static std::string path = [] {
    std::string list = ":.debug";  // beside the file, and in that folder there
    for (const std::string &folder : debug_folders()) list += ':' + folder;
    return list;
  }();
  static char *text = path.data();
  return &text;
}

bool leads_to_special_file(const DebugLink &link) {
  std::error_code ignored;
  for (const fs::path &file : {fs::path(link.path), fs::canonical(link.path, ignored)}) {
    const std::string own = file.filename(), name = link.name ? link.name : own + ".debug";
    const fs::path beside = file.parent_path(), hidden = beside / ".debug";
    for (const fs::path &path : {beside / name, hidden / name, hidden / own})
      if (fs::is_other(fs::status(path, ignored))) return true;
  }
  return false;
}

int find_debug_file(Dwfl_Module *module, const DebugLink &link, char **found) {
  Dwarf_Addr dwarf_bias = 0, address = 0;
  dwfl_module_info(module, nullptr, nullptr, nullptr, &dwarf_bias, nullptr, nullptr, nullptr);
  const bool is_supplement = dwarf_bias != static_cast<Dwarf_Addr>(-1);
  const unsigned char *id = nullptr;
  // With nothing to check a file by, libdwfl would take any of the right name.
  const bool can_check = link.checksum || dwfl_module_build_id(module, &id, &address) > 0;
  if (!is_supplement && (!can_check || (link.name && std::strchr(link.name, '/')))) return -1;
  const NoDebugServers offline;
  return dwfl_standard_find_debuginfo(module, nullptr, "", 0, link.path.c_str(), link.name,
                                      link.checksum, found);
}

// libdwfl looks for a debug file only once it has the file itself.
std::vector<std::string> places_of_copies(const Identity &identity) {
  const std::string &id = identity.build_id;
  if (id.size() < 4) return {};
  const std::string by_id = "/.build-id/" + id.substr(0, 2) + '/' + id.substr(2);
  const std::string by_name = '/' + fs::path(identity.path).filename().string();
  std::vector<std::string> places;
  for (const char *ending : {"", ".debug"}) {
    for (const std::string &folder : debug_folders())
      for (const std::string &name : {by_id, identity.path, by_name})
        places.push_back((folder + name).append(ending));
  }
  return places;
}

}  // namespace tare::cli::profile
