#include "profile/names/inlined_calls.h"

#include <dwarf.h>

#include <climits>

namespace tare::cli::profile {
namespace {

template <typename Visit>
void for_each_child(Dwarf_Die &parent, Visit visit) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child))
    visit(child, dwarf_tag(&child));
}

const char *name_of_entry(Dwarf_Die &die) {
  Dwarf_Attribute attribute;
  for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    const char *name = dwarf_formstring(dwarf_attr_integrate(&die, kind, &attribute));
    if (name && *name) return name;
  }
  return nullptr;
}

std::optional<Dwarf_Word> number_in(Dwarf_Die die, unsigned kind) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr(&die, kind, &attribute), &number) != 0) return std::nullopt;
  return number;
}

}  // namespace

// GCC puts the code of a lambda inside its type, and that inside the function which has it.
void InlinedCalls::index_functions(Dwarf_Die &scope, AddressSpace<FunctionRange> &functions,
                                   size_t depth) {
  if (depth == most_depth) return;
  for_each_child(scope, [&](Dwarf_Die &child, int tag) {
    switch (tag) {
      case DW_TAG_subprogram:
        if (dwarf_hasattr(&child, DW_AT_declaration)) return;
        for_each_range(child, [&](uint64_t start, uint64_t end) {
          if (lines_.is_real_code(start)) functions.put(start, {end, child});
        });
        [[fallthrough]];
      case DW_TAG_namespace:
      case DW_TAG_module:
      case DW_TAG_class_type:
      case DW_TAG_structure_type:
      case DW_TAG_lexical_block:
        return index_functions(child, functions, depth + 1);
      default:
        return;
    }
  });
}

void InlinedCalls::index_calls(Dwarf_Die &scope, const Call *outer, AddressSpace<CallRange> &calls,
                               size_t depth) {
  if (depth == most_depth) return;
  for_each_child(scope, [&](Dwarf_Die &child, int tag) {
    if (tag == DW_TAG_lexical_block) index_calls(child, outer, calls, depth + 1);
    const char *name = tag == DW_TAG_inlined_subroutine ? name_of_entry(child) : nullptr;
    if (!name) return;
    const Call *call = &calls_.emplace_back(Call{child, name, outer});
    for_each_range(child, [&](uint64_t start, uint64_t end) { calls.put(start, {end, call}); });
    index_calls(child, call, calls, depth + 1);
  });
}

const InlinedCalls::Call *InlinedCalls::innermost_at(uint64_t address) {
  Dwarf_Die *unit = lines_.unit_at(address);
  if (!unit) return nullptr;
  const auto [functions, is_new_unit] = units_.try_emplace(unit->cu);
  if (is_new_unit) index_functions(*unit, functions->second, 0);
  auto *function = functions->second.find(address);
  if (!function) return nullptr;
  const auto [calls, is_new] = functions_.try_emplace(function->second.die.addr);
  if (is_new) index_calls(function->second.die, nullptr, calls->second, 0);
  const CallRange *range = calls->second.at(address);
  return range ? range->call : nullptr;
}

std::vector<const char *> InlinedCalls::names_at(uint64_t address) {
  std::vector<const char *> names;
  for (const Call *call = innermost_at(address); call; call = call->outer)
    names.push_back(call->name);
  return names;
}

std::optional<SourceLine> InlinedCalls::call_site(uint64_t address, size_t index) {
  const Call *call = innermost_at(address);
  for (; call && index > 0; index--) call = call->outer;
  if (!call) return std::nullopt;
  const auto file = number_in(call->die, DW_AT_call_file);
  const auto line = number_in(call->die, DW_AT_call_line);
  Dwarf_Files *files = nullptr;
  if (!file || !line || *line == 0 || *line > INT_MAX ||
      dwarf_getsrcfiles(lines_.unit_at(address), &files, nullptr) != 0) {
    return std::nullopt;
  }
  const char *path = dwarf_filesrc(files, *file, nullptr, nullptr);
  if (!path) return std::nullopt;
  return SourceLine{path, static_cast<int>(*line)};
}

}  // namespace tare::cli::profile
