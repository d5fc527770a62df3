#include "run/preload.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cstdlib>
#include <fstream>

#include "run/forwarding.h"
#include "support/errors.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::launch {
namespace {

bool is_static_program(const std::string &path) {
  struct stat status {};
  if (stat(path.c_str(), &status) < 0 || !S_ISREG(status.st_mode)) return false;
  std::ifstream file(path, std::ios::binary);
  const auto read = [&file](auto &part) {
    return static_cast<bool>(file.read(reinterpret_cast<char *>(&part), sizeof part));
  };
  Elf64_Ehdr header{};
  if (!read(header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_entry == 0) {
    return false;
  }
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (unsigned i = 0; i < header.e_phnum; i++) {
    Elf64_Phdr segment{};
    if (!read(segment) || segment.p_type == PT_INTERP) return false;
  }
  // A shared library has no interpreter either.
  return header.e_type == ET_EXEC || path.find(".so") == std::string::npos;
}

void warn_of_static_programs(const std::vector<std::string> &command) {
  for (const std::string &word : command) {
    if (!is_static_program(real_program(word))) continue;
    warn(fmt::format("\"{}\" is linked statically, so it is not hooked. Link it without -static.",
                     word));
  }
}

// The command may set the variable anew: `env NAME=VALUE`, `mpirun -x NAME=VALUE` or
// `mpiexec -genv NAME VALUE`.
void prepend_in_command(const std::string &name, const std::string &value,
                        std::vector<std::string> &command) {
  bool may_assign = false;
  for (size_t i = 0; i < command.size(); i++) {
    std::string &word = command[i];
    if (may_assign && word.rfind(name + '=', 0) == 0) {
      word.insert(name.size() + 1, word.size() > name.size() + 1 ? value + ':' : value);
    } else if (may_assign && word == name && command[i - 1] != "-x" && i + 1 < command.size()) {
      command[i + 1].insert(0, command[i + 1].empty() ? value : value + ':');
    }
    may_assign = word == "env" || word == "/usr/bin/env" || word == "-x" || word == "-env" ||
                 word == "-genv" || (may_assign && word.find('=') != std::string::npos);
  }
}

}  // namespace

void require_preloadable(const std::string &library) {
  const auto has = [&library](char letter) { return library.find(letter) != std::string::npos; };
  if (!has(':') && !(has(' ') && has(';'))) return;
  throw Error(
      fmt::format("LD_PRELOAD cannot name \"{}\", because of the {}. Install tare elsewhere.",
                  library, has(':') ? "colon" : "semicolon"));
}

void preload(const std::vector<std::string> &libraries, std::vector<std::string> &command,
             Child::Environment &environment) {
  if (libraries.empty()) return;
  warn_of_static_programs(command);
  const auto prepend = [&](const std::string &name, const std::string &value) {
    const char *others = std::getenv(name.c_str());
    environment.emplace_back(name, others && *others ? value + ':' + others : value);
    prepend_in_command(name, value, command);
  };

  // A space ends a name in LD_PRELOAD, but not in LD_LIBRARY_PATH.
  std::vector<std::string> names = libraries;
  const std::string folder = names[0].substr(0, names[0].rfind('/'));
  if (folder.find(' ') != std::string::npos) {
    for (std::string &name : names) name.erase(0, name.rfind('/') + 1);
    prepend("LD_LIBRARY_PATH", folder);
  }
  prepend("LD_PRELOAD", join(names, ":"));
  // AddressSanitizer refuses to start behind another library, in case that one has a malloc().
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace tare::cli::launch
