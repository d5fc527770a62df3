#include "record/probes/locate.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "profile/names/elf_file.h"
#include "record/naming/process_view.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::probes {
namespace {

namespace fs = std::filesystem;
using sampling::naming::ProcessView;

struct CodeMapping {
  uint64_t start, end, offset, inode;
  std::string path;
  bool is_deleted;
};

std::vector<CodeMapping> code_mappings(const std::string &thread) {
  constexpr std::string_view deleted = " (deleted)";
  std::vector<CodeMapping> all;
  std::ifstream maps(thread + "/maps");
  for (std::string line; std::getline(maps, line);) {
    CodeMapping found{};
    char rights[5] = "";
    int path = 0;
    std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                &found.start, &found.end, rights, &found.offset, &found.inode, &path);
    if (!path || rights[2] != 'x' || line[path] != '/') continue;
    found.path = line.substr(path);
    const size_t suffix = found.path.rfind(deleted);
    found.is_deleted = suffix != std::string::npos && suffix + deleted.size() == found.path.size();
    if (found.is_deleted) found.path.resize(suffix);
    all.push_back(std::move(found));
  }
  return all;
}

std::optional<LocatedFile> with_path(Descriptor file) {
  if (!file) return std::nullopt;
  std::error_code ignored;
  std::string path = fs::read_symlink(path_through(file), ignored);
  return LocatedFile{std::move(file), std::move(path)};
}

uint64_t inode_of(const Descriptor &file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

// A probe on a later file of the same name would never be hit.
LocatedFile open_mapping(const ProcessView &process, const CodeMapping &mapping) {
  Descriptor file = profile::open_regular_file(
      fmt::format("{}/map_files/{:x}-{:x}", process.proc(), mapping.start, mapping.end));
  if (!file) {
    file = profile::open_regular_file(process.proc() + "/exe");
    if (inode_of(file) != mapping.inode)
      file = mapping.is_deleted ? Descriptor() : process.open_file(mapping.path);
  }
  if (!file) {
    throw Error(fmt::format(
        "cannot open {} as the process has it: it has been replaced or moved. Run tare as root.",
        in_quotes(mapping.path)));
  }
  return {std::move(file), mapping.path, true};
}

// `process`, if there is one, has the first say in what an absolute path means.
std::optional<LocatedFile> open_path(const std::string &path, const ProcessView *process) {
  if (process && path[0] == '/') {
    if (auto found = with_path(process->open_file(path))) return found;
  }
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return std::nullopt;
  Descriptor file = profile::open_regular_file(path);
  if (!file) throw os_error("cannot read " + in_quotes(path));
  return with_path(std::move(file));
}

std::optional<LocatedFile> open_command(const std::string &name, const ProcessView *process) {
  const char *folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders ? folders : "/bin:/usr/bin", ':')) {
    if (auto found = open_path(fmt::format("{}/{}", folder.empty() ? "." : folder, name), process))
      return found;
  }
  return std::nullopt;
}

std::optional<LocatedFile> open_typed(const std::string &typed, const ProcessView *process) {
  std::optional<LocatedFile> here = open_path(typed, process);
  if (typed.find('/') != std::string::npos) return here;
  std::optional<LocatedFile> command = open_command(typed, process);
  if (here && command && here->path != command->path) {
    throw UsageError(fmt::format("{} is both a file here and a command. Write ./{} or {}.",
                                 in_quotes(typed), typed, command->path));
  }
  return here ? std::move(here) : std::move(command);
}

ProcessView view_of(int64_t pid) {
  if (std::optional<ProcessView> view = ProcessView::of(static_cast<pid_t>(pid)))
    return std::move(*view);
  const bool is_there = access(fmt::format("/proc/{}", pid).c_str(), F_OK) == 0;
  throw Error(is_there ? fmt::format("cannot look into process {}. That takes its user's rights, "
                                     "or root's.",
                                     pid)
                       : fmt::format("there is no process {}.", pid));
}

template <typename Test>
const CodeMapping *only_mapping(const std::vector<CodeMapping> &all, const std::string &typed,
                                Test fits) {
  const CodeMapping *found = nullptr;
  for (const CodeMapping &mapping : all) {
    if (!fits(mapping)) continue;
    if (found && found->inode != mapping.inode) {
      throw UsageError(fmt::format("the process has two files that {} can mean, {} and {}.",
                                   in_quotes(typed), found->path, mapping.path));
    }
    found = &mapping;
  }
  return found;
}

const CodeMapping *mapping_named(const std::vector<CodeMapping> &all, const std::string &typed,
                                 const std::string &thread) {
  const auto base = [](const CodeMapping &mapping) { return fs::path(mapping.path).filename(); };
  const auto is_named = [&](const CodeMapping &m) { return m.path == typed || base(m) == typed; };
  if (const CodeMapping *found = only_mapping(all, typed, is_named)) return found;

  // A program may have been started through a link of another name.
  if (first_line_of(thread + "/comm") == typed) {
    std::error_code ignored;
    const std::string program = fs::read_symlink(thread + "/exe", ignored);
    return only_mapping(all, typed, [&](const CodeMapping &mapping) {
      return program == mapping.path + (mapping.is_deleted ? " (deleted)" : "");
    });
  }
  const std::string library = typed + (typed.find(".so") == std::string::npos ? ".so" : ".");
  return only_mapping(all, typed, [&](const CodeMapping &mapping) {
    return base(mapping).string().rfind(library, 0) == 0;
  });
}

}  // namespace

std::optional<LocatedFile> locate(const std::string &typed, int64_t pid) {
  if (!pid) return open_typed(typed, nullptr);
  const ProcessView process = view_of(pid);
  const std::vector<CodeMapping> all = code_mappings(process.proc());
  const CodeMapping *mapping = mapping_named(all, typed, process.proc());
  if (mapping) return open_mapping(process, *mapping);

  std::optional<LocatedFile> found = open_typed(typed, &process);
  if (!found) return found;
  mapping = only_mapping(all, typed, [&](const CodeMapping &m) { return m.path == found->path; });
  if (mapping) return open_mapping(process, *mapping);
  found->is_mapped = std::any_of(all.begin(), all.end(), [&](const CodeMapping &other) {
    return other.inode == inode_of(found->file);
  });
  return found;
}

OwnCode locate_own(const void *code) {
  const auto address = reinterpret_cast<uintptr_t>(code);
  for (const CodeMapping &mapping : code_mappings("/proc/self")) {
    if (address >= mapping.start && address < mapping.end)
      return {open_mapping(view_of(getpid()), mapping).file,
              address - mapping.start + mapping.offset};
  }
  throw Error("probes need /proc, which is not mounted.");
}

}  // namespace tare::cli::probes
