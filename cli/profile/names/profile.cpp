#include "profile/names/profile.h"

#include <fmt/format.h>

#include <map>
#include <tuple>

#include "profile/names/demangle.h"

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
  expand_inlined_calls();
}

Binary &Profile::binary(Index index) const {
  for (auto next = static_cast<Index>(binaries_.size()); next <= index; next++)
    binaries_.emplace_back(code.binaries()[next], code.stored_code_of(next));
  return binaries_[index];
}

void Profile::name_places() {
  // Two symbols may share a start.
  std::map<std::tuple<Index, uint64_t, const Symbol *>, Index> indexes;
  for (const Place &place : code.places()) {
    if (place.generated_name) {
      function_by_place_.push_back(static_cast<Index>(functions_.size()));
      functions_.push_back({place.binary, *place.generated_name, true});
      continue;
    }
    Binary &own = binary(place.binary);
    const Symbol *symbol = own.function_at(place.offset);
    const uint64_t start = symbol ? symbol->start : own.address_of(place.offset);
    const auto [found, is_new] =
        indexes.try_emplace({place.binary, start, symbol}, functions_.size());
    if (is_new) functions_.push_back(function_at(place.binary, own, symbol, start));
    function_by_place_.push_back(found->second);
    if (function_by_place_.size() % 4096 == 0) recording.check_memory();
  }
}

void Profile::expand_inlined_calls() {
  // A function is the same one wherever it was inlined, and where it was not.
  std::map<std::pair<Index, std::string>, Index> by_name;
  for (Index index = 0; index < functions_.size(); index++)
    by_name.try_emplace({functions_[index].binary, functions_[index].name}, index);
  std::unordered_map<const char *, Index> by_text;  // spares demangling a name again
  const auto inlined_function = [&](Index in_binary, const char *name) {
    const auto [known, is_new_text] = by_text.try_emplace(name);
    if (!is_new_text) return known->second;
    const auto [found, is_new] =
        by_name.try_emplace({in_binary, demangled(name)}, functions_.size());
    if (is_new) functions_.push_back({in_binary, found->first.second, true});
    return known->second = found->second;
  };

  std::vector<std::vector<Index>> expansions(code.places().size());
  for (Index index = 0; index < expansions.size(); index++) {
    const Place place = code.places()[index];
    const std::vector<const char *> names = binary(place.binary).inlined_at(place.offset);
    for (size_t depth = 0; !names.empty() && depth <= names.size(); depth++) {
      expansions[index].push_back(code.copy_place(index));
      function_by_place_.push_back(
          depth < names.size() ? inlined_function(place.binary, names[depth]) : function_of(index));
      inlined_depths_.push_back(static_cast<uint8_t>(depth));
    }
    if (index % 4096 == 0) recording.check_memory();
  }
  for (Index stack = 0, count = static_cast<Index>(code.frames().size()); stack < count; stack++) {
    const std::vector<Index> &places = expansions[code.frames()[stack].place];
    if (!places.empty()) code.split_frame(stack, places);
    if (stack % 65536 == 0) recording.check_memory();
  }
}

std::optional<SourceLine> Profile::line_of(Index place) const {
  const Place &known = code.places()[place];
  const size_t first_copy = function_by_place_.size() - inlined_depths_.size();
  return binary(known.binary)
      .line_at(known.offset, place < first_copy ? 0 : inlined_depths_[place - first_copy]);
}

}  // namespace tare::cli::profile
