#include "profile/names/packed_symbols.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "profile/names/elf_file.h"

namespace tare::cli::profile {

// Only libdwfl can unpack the section. Its own search for debug files would ask debuginfod, so it
// gets one that finds nothing.
std::vector<Symbol> packed_functions(const ElfFile &file) {
  const std::vector<Section> sections = file.sections();
  if (std::none_of(sections.begin(), sections.end(),
                   [](const Section &section) { return section.name == ".gnu_debugdata"; })) {
    return {};
  }
  Dwfl_Callbacks callbacks{};
  callbacks.find_debuginfo = [](Dwfl_Module *, void **, const char *, Dwarf_Addr, const char *,
                                const char *, GElf_Word, char **) { return -1; };
  const std::unique_ptr<Dwfl, void (*)(Dwfl *)> session(dwfl_begin(&callbacks), dwfl_end);
  const int descriptor = session ? fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0) : -1;
  if (descriptor < 0) return {};
  Dwfl_Module *module = dwfl_report_elf(session.get(), "", "", descriptor, 0, true);
  if (!module) {
    close(descriptor);  // a module would have owned it
    return {};
  }
  std::vector<Symbol> symbols;
  for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    Elf *source = nullptr;
    const char *name =
        dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, &source, nullptr);
    GElf_Addr bias = 0;  // it lists the file's exported symbols too
    if (!name || source == dwfl_module_getelf(module, &bias)) continue;
    symbol.st_value = address;
    add_if_function(symbol, name, symbols);
  }
  return symbols;
}

}  // namespace tare::cli::profile
