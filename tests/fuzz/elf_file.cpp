// Any bytes as a recorded program's file, read as the recorder does and then as a report does.
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "profile/names/demangle.h"
#include "profile/names/file_functions.h"
#include "profile/names/inlined_calls.h"

namespace tare::cli::profile {
namespace {

void look_through(ElfFile &file) {
  constexpr uint64_t bytes_of_code = 48;
  FileFunctions functions(file, nullptr);
  SourceLines lines(file.dwarf(), file.code_start());
  InlinedCalls inlined(lines);
  for (const Symbol &symbol : functions.named().all()) demangled(symbol.name);
  for (uint64_t step = 0; step < bytes_of_code; step++) {
    const uint64_t address = file.address_of(file.code_start() + step).value_or(step);
    const Symbol *function = functions.at(address);
    if (function && (address < function->start || address >= function->end)) std::abort();
    if (function) functions.named().within(*function);
    lines.find(address);
    const std::vector<const char *> names = inlined.names_at(address);
    for (size_t index = 0; index < names.size(); index++) {
      demangled(names[index]);
      inlined.call_site(address, index);
    }
  }
}

}  // namespace
}  // namespace tare::cli::profile

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  using namespace tare::cli::profile;
  const tare::cli::Descriptor input(memfd_create("input", 0));
  if (write(input.get(), data, size) != static_cast<ssize_t>(size)) std::abort();
  if (const auto file = ElfFile::read(input)) look_through(*file);
  if (const auto file = ElfFile::open("/proc/self/fd/" + std::to_string(input.get())))
    look_through(*file);
  return 0;
}
