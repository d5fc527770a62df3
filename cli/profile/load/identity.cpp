#include "profile/load/identity.h"

#include <string_view>

namespace tare::cli::profile {
namespace {

// The size and time matter only without a build id, and must not tell equal files apart.
Identity file_identity(std::string_view path, const char *build_id, uint64_t size,
                       uint64_t mtime_ns) {
  constexpr std::string_view unlinked = " (deleted)";
  if (path.size() > unlinked.size() && path.substr(path.size() - unlinked.size()) == unlinked)
    path.remove_suffix(unlinked.size());
  if (*build_id) return {Identity::Kind::file, std::string(path), build_id};
  return {Identity::Kind::file, std::string(path), "", size, mtime_ns};
}

// The kernel gives shared and huge memory the name of a file.
bool is_plain_memory(std::string_view path) {
  for (const std::string_view start : {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "/memfd:"})
    if (path.substr(0, start.size()) == start) return true;
  return path.empty();
}

}  // namespace

Identity Identity::of(const tare_mapping &mapping) {
  const std::string_view name = mapping.path;
  if (name == "[vdso]") return {Kind::vdso, mapping.path, "", mapping.start > UINT32_MAX ? 8U : 4U};
  if (!*mapping.build_id && is_plain_memory(name)) return {Kind::no_file, "[anonymous]", ""};
  if (*mapping.path != '/') return {Kind::no_file, mapping.path, ""};
  return file_identity(name, mapping.build_id, mapping.file_size, mapping.file_mtime_ns);
}

Identity Identity::of(const tare_symbol &symbol) {
  const std::string_view name = symbol.path;
  if (name == of_kernel().path) return of_kernel();
  if (name == "[vdso]") return {Kind::vdso, symbol.path, "", symbol.file_size};
  return file_identity(name, symbol.build_id, symbol.file_size, symbol.file_mtime_ns);
}

}  // namespace tare::cli::profile
