#include "report/code_names.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>

#include "report/parallel_bodies.h"
#include "support/draft_file.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::report {
namespace {

// From "omp 0xADDRESS;BUILD;FUNCTION;PATH".
struct CodeAddress {
  uint64_t address;
  std::string build, function, path;

  std::string key() const { return fmt::format("{}+{:#x}", build.empty() ? path : build, address); }

  profile::Identity identity() const {
    const size_t at = build.find('@');
    if (at == std::string::npos) return {profile::Identity::Kind::file, path, build};
    return {profile::Identity::Kind::file, path, "", std::strtoull(build.c_str(), nullptr, 10),
            std::strtoull(build.c_str() + at + 1, nullptr, 10)};
  }

  // With its build, as another build has another region at this address.
  std::string bare_name() const {
    const std::string file = path.substr(path.rfind('/') + 1);
    const std::string tag = build.find('@') == std::string::npos ? build.substr(0, 8) : build;
    return fmt::format("{}{}{}+{:#x}{}", function, function.empty() ? "" : " ", file, address,
                       tag.empty() ? "" : " of build " + tag);
  }
};

std::optional<CodeAddress> code_address_in(const char *name) {
  constexpr std::string_view start = "omp 0x";
  if (std::strncmp(name, start.data(), start.size()) != 0) return std::nullopt;
  char *end = nullptr;
  const uint64_t address = std::strtoull(name + start.size(), &end, 16);
  const char *build = *end == ';' ? end + 1 : nullptr;
  const char *function = build ? std::strchr(build, ';') : nullptr;
  const char *path = function ? std::strchr(function + 1, ';') : nullptr;
  if (!path || build + std::strspn(build, "0123456789abcdef@") != function) return std::nullopt;
  return CodeAddress{address, {build, function}, {function + 1, path}, path + 1};
}

using Names = std::map<std::string, std::string>;  // by CodeAddress::key()

Names kept_in(const std::filesystem::path &folder) {
  Names names;
  std::error_code unreadable;
  for (const auto &entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (entry.path().extension() != kept_names_suffix || !entry.is_regular_file(unreadable))
      continue;
    std::ifstream file(entry.path());
    // A line without its end was cut short.
    for (std::string line; std::getline(file, line) && !file.eof();) {
      const size_t tab = line.find('\t');
      if (tab != std::string::npos) names.emplace(line.substr(0, tab), line.substr(tab + 1));
    }
  }
  return names;
}

// The file is named by a hash of its content, so ranks that report at once neither lose names nor
// pile up files. A failure is ignored, since a read-only folder must still give a report.
void keep(const std::filesystem::path &folder, const std::string &lines) {
  const std::string path =
      folder / fmt::format("{:016x}{}", std::hash<std::string>()(lines), kept_names_suffix);
  DraftFile draft(path, 0666);  // whoever may read the region files needs the names too
  const int file = draft.file().get();
  if (draft.file() && dprintf(file, "%s", lines.c_str()) >= 0 && fdatasync(file) == 0)
    draft.replace(path);
}

ParallelBodies &bodies_of(const CodeAddress &code) {
  static std::map<profile::Identity, ParallelBodies> opened;
  const profile::Identity identity = code.identity();
  const auto [bodies, is_new] = opened.try_emplace(identity, identity);
  if (is_new && !bodies->second.were_found() && !code.path.empty()) {
    warn(fmt::format(
        "\"{}\" has changed or gone since the run, so its parallel regions have no lines.\n"
        "Put that build back, or a copy of it in a folder that TARE_DEBUG_PATH names.",
        code.path));
  }
  return bodies->second;
}

}  // namespace

void name_code(const std::string &region_file, const std::vector<const char **> &names) {
  static std::map<std::filesystem::path, Names> by_folder;
  const std::filesystem::path folder = (std::filesystem::path(".") / region_file).parent_path();
  std::string fresh;
  for (const char **name : names) {
    const std::optional<CodeAddress> code = code_address_in(*name);
    if (!code) continue;
    if (!by_folder.count(folder)) by_folder.emplace(folder, kept_in(folder));
    const auto [known, is_new] = by_folder[folder].try_emplace(code->key());
    if (is_new) {
      const std::string found = bodies_of(*code).name_at(code->address, code->function);
      known->second = "omp " + terminal_safe(found.empty() ? code->bare_name() : found);
      if (!found.empty()) fresh += known->first + '\t' + known->second + '\n';
    }
    *name = known->second.c_str();
  }
  if (!fresh.empty()) keep(folder, fresh);
}

}  // namespace tare::cli::report
