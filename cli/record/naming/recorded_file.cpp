#include "record/naming/recorded_file.h"

#include <fmt/format.h>

#include "profile/names/elf_file.h"

namespace tare::cli::sampling::naming {

Descriptor if_recorded(Descriptor file, const profile::Identity &identity) {
  const auto elf = file && identity.is_known() ? profile::ElfFile::read(file) : nullptr;
  return elf && elf->is(identity) ? std::move(file) : Descriptor();
}

Descriptor open_recorded_file(const tare_mapping &mapping, const ProcessView &view) {
  const auto identity = profile::Identity::of(mapping);
  Descriptor file;
  const auto is_it = [&](Descriptor candidate) {
    return static_cast<bool>(file = if_recorded(std::move(candidate), identity));
  };
  const auto is_link_to_it = [&](const std::string &name) {
    return !view.proc().empty() && is_it(open_if_regular(view.proc() + name));
  };
  // Only root may use map_files. /proc gives the paths of a chroot as they are from outside.
  const bool is_found =
      identity.is_known() && (is_link_to_it(fmt::format("/map_files/{:x}-{:x}", mapping.start,
                                                        mapping.start + mapping.length)) ||
                              is_it(view.open_file(identity.path)) || is_link_to_it("/exe") ||
                              is_it(view.from_our_root().open_file(identity.path)));
  return is_found ? std::move(file) : Descriptor();
}

}  // namespace tare::cli::sampling::naming
