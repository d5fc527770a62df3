#include "profile/names/profile.h"

#include <fmt/core.h>

#include <map>
#include <tuple>

namespace tare::cli::profile {
namespace {

Function function_at(Index index, const Binary &binary, const Symbol *symbol, uint64_t start) {
  if (symbol && !symbol->name.empty()) return {index, demangled(symbol->name), true};
  const Identity::Kind kind = binary.identity().kind;
  if (kind == Identity::Kind::stand_in) return {index, binary.identity().path, true};
  if (kind == Identity::Kind::kernel || kind == Identity::Kind::no_file)
    return {index, fmt::format("{:#x}", start), false};
  return {index, fmt::format("{}+{:#x}", binary.short_name(), start), false};
}

}  // namespace

Profile::Profile(const std::string &path, Scope scope) : Capture(path, scope) {
  name_places();
}

Binary &Profile::binary(Index index) const {
  while (binaries_.size() <= index) binaries_.emplace_back(code.binaries()[binaries_.size()]);
  return binaries_[index];
}

void Profile::name_places() {
  // Two symbols may share a start.
  std::map<std::tuple<Index, uint64_t, const Symbol *>, Index> indexes;
  for (const Place &place : code.places()) {
    Binary &own = binary(place.binary);
    const uint64_t address = own.address_of(place.offset);
    const Symbol *symbol = own.function_at(address);
    const uint64_t start = symbol ? symbol->start : address;
    const auto [found, is_new] =
        indexes.try_emplace({place.binary, start, symbol}, functions_.size());
    if (is_new) functions_.push_back(function_at(place.binary, own, symbol, start));
    function_by_place_.push_back(found->second);
    if (function_by_place_.size() % 4096 == 0) recording.check_memory();
  }
}

std::optional<SourceLine> Profile::line_of(Index place) const {
  const Place &known = code.places()[place];
  Binary &own = binary(known.binary);
  return own.line_at(own.address_of(known.offset));
}

}  // namespace tare::cli::profile
